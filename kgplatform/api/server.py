"""The `db` commands."""

from kgplatform import cypher
from kgplatform.errors import KGPlatformError
from kgplatform.store.connection import Connection
from kgplatform.store.server import LocalServer, Status


class Server:
    """The server in use. Only the local one is ever started or stopped."""

    def __init__(self, connection: Connection, local: LocalServer) -> None:
        self._connection = connection
        self._local = local

    def start(self) -> Status:
        """Start the local server, unless it is running or another is in use."""
        return self.status() if self._connection.address.uri else self._local.start()

    def status(self) -> Status:
        """Where the server is. It is an error if one that we do not manage gives no answer."""
        address = self._connection.address
        if not address.uri:
            return self._local.status()
        self._connection.read(cypher.load("catalogue/ping"))
        return Status(running=True, uri=address.uri, browser=None, user=address.user, pid=None)

    def stop(self) -> Status:
        self._connection.close()
        return self._ours().stop()

    def password(self) -> str:
        return self._ours().password()

    def _ours(self) -> LocalServer:
        if uri := self._connection.address.uri:
            raise KGPlatformError(
                f"kgplatform does not manage the server at {uri}. "
                "Unset NEO4J_URI to mean the local one."
            )
        return self._local
