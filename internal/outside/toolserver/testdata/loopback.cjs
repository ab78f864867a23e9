// The servers under test listen on every interface, and have no setting for that. Loaded before one, this keeps it to
// loopback and prints its address. It goes below listen(), which would no longer bind at once if it were given a host.
const { Server } = require("node:net");

const bind = Server.prototype._listen2;
if (typeof bind !== "function") {
  throw new Error("this Node binds in another way, so servers cannot be kept to loopback");
}
Server.prototype._listen2 = function (address, port, family, ...rest) {
  const anywhere = address === null;
  bind.call(this, anywhere ? "127.0.0.1" : address, port, anywhere ? 4 : family, ...rest);
  const bound = this.address();
  console.error(`bound to ${bound?.address}:${bound?.port}`);
};
