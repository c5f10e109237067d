"""The `bedrock/`, `vertex/` and `azure/` providers reach the makers' models through a cloud."""
