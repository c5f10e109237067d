"""The parts that serve every agent of a session. None of them knows what an agent is."""
