# The same Neo4j as the local server, in a container. There is no default password:
#
#   export NEO4J_URI=bolt://127.0.0.1:7687 NEO4J_PASSWORD="$(openssl rand -hex 16)"
#   docker compose up --wait
services:
  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD-SHELL", 'NEO4J_PASSWORD="$${NEO4J_AUTH#neo4j/}" cypher-shell -u neo4j "RETURN 1"']
      interval: 10s
      timeout: 10s
      retries: 12

volumes:
  neo4j-data:
