import java.nio.file.Files;
import java.nio.file.Path;
import org.neo4j.configuration.GraphDatabaseSettings;
import org.neo4j.configuration.connectors.BoltConnector;
import org.neo4j.configuration.connectors.HttpConnector;
import org.neo4j.configuration.helpers.SocketAddress;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;

/**
 * Serves Bolt on 127.0.0.1, without authentication, until it is terminated. The arguments are a
 * folder for the data and a port. The file "ready" appears in the folder once the database is
 * available.
 */
public class Server {
  public static void main(String[] args) throws Exception {
    var home = Path.of(args[0]);
    var address = new SocketAddress("127.0.0.1", Integer.parseInt(args[1]));
    var service =
        new DatabaseManagementServiceBuilder(home)
            .setConfig(BoltConnector.enabled, true)
            .setConfig(BoltConnector.listen_address, address)
            .setConfig(HttpConnector.enabled, false)
            // dbms.usage_report.enabled: by default the server reports to its makers.
            .setConfig(GraphDatabaseSettings.udc_enabled, false)
            .setConfig(GraphDatabaseSettings.preallocate_logical_logs, false)
            .setConfig(GraphDatabaseSettings.pagecache_memory, 256L << 20)
            .build();
    Runtime.getRuntime().addShutdownHook(new Thread(service::shutdown));

    if (!service.database(GraphDatabaseSettings.DEFAULT_DATABASE_NAME).isAvailable(60_000)) {
      System.err.println("the default database did not become available");
      System.exit(1);
    }
    Files.createFile(home.resolve("ready"));
    Thread.currentThread().join();
  }
}
