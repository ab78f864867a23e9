"""Runs aiosmtpd on loopback. Prints its ports, then each message as Python's own parser reads it."""
import asyncio, email, email.policy, json, ssl, sys
from aiosmtpd.smtp import SMTP, AuthResult


class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        refusal = {"nobody": "550 no such user", "busy": "451 try later"}.get(address.split("@")[0])
        if not refusal:
            envelope.rcpt_tos.append(address)
        return refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        print(json.dumps({"To": envelope.rcpt_tos, "Header": {k: str(v) for k, v in message.items()},
                          "Body": message.get_content(), "Login": bool(session.authenticated)}), flush=True)
        return "250 OK"


def login(server, session, envelope, mechanism, data):
    return AuthResult(success=data.password == b"hush", handled=False)


async def main():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[1])

    async def listen(wrapper, **options):
        server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(Handler(), hostname="localhost", authenticator=login, **options), "127.0.0.1", 0, ssl=wrapper)
        return "127.0.0.1:%d" % server.sockets[0].getsockname()[1]

    print(json.dumps({"Plain": await listen(None), "StartTLS": await listen(None, tls_context=tls, require_starttls=True),
                      "TLS": await listen(tls, auth_require_tls=False, auth_exclude_mechanism=["PLAIN"])}), flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
