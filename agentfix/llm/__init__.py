"""Language models: requests, replies, recordings, and an agent that repairs one function."""
