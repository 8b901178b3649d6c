"""What tests of every area share: the binary, a server, clients and tools."""
