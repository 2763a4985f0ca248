"""Works out the topics and permissions that the gateway needs, and writes them for an operator."""
