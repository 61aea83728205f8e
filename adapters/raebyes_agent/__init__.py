"""The local agent: a coding client for open models, judged like any other."""
