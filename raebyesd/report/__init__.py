"""`raebyes report`: one HTML page for the person who left an agent alone."""
