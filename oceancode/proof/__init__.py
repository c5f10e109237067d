"""What the engine has seen of the tests, on which "done" rests."""
