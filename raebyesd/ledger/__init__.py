"""What RAEBYES writes down."""
