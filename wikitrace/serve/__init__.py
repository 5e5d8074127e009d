"""Memory as a server: MCP, HTTP and the site."""
