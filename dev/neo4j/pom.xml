<?xml version="1.0" encoding="UTF-8"?>
<!-- Copies Neo4j's jars to a folder. dev/recipes/neo4j.sh sets both properties. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.github.readside</groupId>
  <artifactId>neo4j-test-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>${neo4j.version}</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${neo4j.prefix}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <includeScope>runtime</includeScope>
          <outputDirectory>${neo4j.prefix}/lib</outputDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
