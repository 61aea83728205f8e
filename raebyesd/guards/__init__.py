"""The reflexes: guards that act while a turn runs."""
