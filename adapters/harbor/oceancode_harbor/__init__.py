"""Ocean Code as an agent of Harbor: `harbor run -a oceancode_harbor.agent:OceanCode`."""
