"""Put on the PYTHONPATH of a suite, for its sitecustomize."""
