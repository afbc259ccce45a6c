# The test servers as containers, on the same ports that dev/servers uses.
# docs/testing.md lists the variables that point the tests at them.
name: readside

services:
  couchdb:
    image: couchdb:3.3.1
    ports: ["127.0.0.1:24810:5984"]
    environment:
      COUCHDB_USER: admin
      COUCHDB_PASSWORD: readside
    healthcheck:
      # A new node lacks the _users database: 201 creates it, 412 finds it there.
      test: curl -s -o /dev/null -w '%{http_code}' -X PUT http://admin:readside@127.0.0.1:5984/_users | grep -qE '201|412'
      interval: 2s
      retries: 60

  mongodb:
    image: mongo:8.0
    # Drivers dial the address in the replica set's configuration, so the port
    # has to be the same inside and outside.
    ports: ["127.0.0.1:24811:24811"]
    command: --port 24811 --bind_ip_all --replSet rs0 --wiredTigerCacheSizeGB 4 --setParameter enableTestCommands=1
    healthcheck:
      test:
        - CMD
        - mongosh
        - --quiet
        - --port=24811
        - --eval
        - |
          try { rs.status() } catch { rs.initiate({_id: "rs0", members: [{_id: 0, host: "127.0.0.1:24811"}]}) }
          quit(db.hello().isWritablePrimary ? 0 : 1)
      interval: 2s
      retries: 60

  redis:
    image: redis:8.8
    ports: ["127.0.0.1:24812:6379"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      retries: 60

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    ports: ["127.0.0.1:24813:9200"]
    environment:
      discovery.type: single-node
      cluster.routing.allocation.disk.threshold_enabled: "false"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx1g
    healthcheck:
      test: curl -fs 'http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=1s'
      interval: 2s
      retries: 90

  neo4j:
    image: neo4j:2026.08.1-community
    ports: ["127.0.0.1:24814:7687"]
    environment:
      NEO4J_AUTH: none
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_db_tx__log_preallocate: "false"
      NEO4J_server_memory_heap_max__size: 512m
      NEO4J_server_memory_pagecache_size: 256m
    healthcheck:
      test: cypher-shell 'RETURN 1'
      interval: 5s
      retries: 36
