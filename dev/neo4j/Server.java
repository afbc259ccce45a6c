import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.neo4j.configuration.GraphDatabaseSettings;
import org.neo4j.configuration.connectors.BoltConnector;
import org.neo4j.configuration.connectors.HttpConnector;
import org.neo4j.configuration.helpers.SocketAddress;
import org.neo4j.configuration.ssl.ClientAuth;
import org.neo4j.configuration.ssl.SslPolicyConfig;
import org.neo4j.configuration.ssl.SslPolicyScope;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;
import org.neo4j.kernel.internal.Version;

/**
 * Serves Bolt on 127.0.0.1 until it is terminated. The arguments are a folder for the data and a
 * port; then, for TLS and authentication, a folder with a certificate and a percent-encoded
 * password. The file "ready" appears in the first folder once the database is available.
 */
public class Server {
  public static void main(String[] args) throws Exception {
    var home = Path.of(args[0]);
    var address = new SocketAddress("127.0.0.1", Integer.parseInt(args[1]));
    var secure = args.length > 2;
    var builder =
        new DatabaseManagementServiceBuilder(home)
            .setConfig(BoltConnector.enabled, true)
            .setConfig(BoltConnector.listen_address, address)
            .setConfig(HttpConnector.enabled, false)
            // dbms.usage_report.enabled: by default the server reports to its makers.
            .setConfig(GraphDatabaseSettings.udc_enabled, false)
            .setConfig(GraphDatabaseSettings.preallocate_logical_logs, false)
            .setConfig(GraphDatabaseSettings.pagecache_memory, 256L << 20);
    if (secure) {
      var policy = SslPolicyConfig.forScope(SslPolicyScope.BOLT);
      builder
          .setConfig(GraphDatabaseSettings.auth_enabled, true)
          .setConfig(BoltConnector.encryption_level, BoltConnector.EncryptionLevel.REQUIRED)
          .setConfig(policy.enabled, true)
          .setConfig(policy.base_directory, Path.of(args[2]))
          .setConfig(policy.client_auth, ClientAuth.NONE);
    }
    var service = builder.build();
    Runtime.getRuntime().addShutdownHook(new Thread(service::shutdown));

    if (!service.database(GraphDatabaseSettings.DEFAULT_DATABASE_NAME).isAvailable(60_000)) {
      System.err.println("the default database did not become available");
      System.exit(1);
    }
    var system = service.database(GraphDatabaseSettings.SYSTEM_DATABASE_NAME);
    // Cypher 25 is the default of an installed server, but not of an embedded one.
    if (!Version.getNeo4jVersion().startsWith("5.")) {
      system.executeTransactionally("ALTER DATABASE neo4j SET DEFAULT LANGUAGE CYPHER 25");
    }
    if (secure) {
      system.executeTransactionally(
          "ALTER USER neo4j SET PASSWORD $password CHANGE NOT REQUIRED",
          Map.of("password", URLDecoder.decode(args[3], StandardCharsets.UTF_8)));
    }
    Files.createFile(home.resolve("ready"));
    Thread.currentThread().join();
  }
}
