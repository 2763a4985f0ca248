"""Works out a stream's health from its consumer group and from the gateway's metrics."""
