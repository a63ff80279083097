"""Makes a topic of librdkafka's mock cluster seem to grow: kafka_growth.py BROKERS SMALL LARGE FLAG

The mock cannot add partitions. So this stands before each broker, and prints the addresses to use
in their place. Once the file FLAG exists, a client that asks for the topic SMALL gets LARGE, on the
connections that it already has. The names are of one length, so no message needs parsing.
"""
import socket
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Address = tuple[str, int]
Rewrite = Callable[[bytes], bytes]


def in_background(job: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=job, args=arguments).start()


def copy_messages(source: socket.socket, target: socket.socket, rewrite: Rewrite) -> None:
    with suppress(OSError), source.makefile("rb") as stream:
        while size := stream.read(4):
            target.sendall(size + rewrite(stream.read(int.from_bytes(size, "big"))))
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def forward(listener: socket.socket, broker: Address, request: Rewrite, reply: Rewrite) -> None:
    while True:
        near, far = listener.accept()[0], socket.create_connection(broker)
        in_background(copy_messages, near, far, request)
        in_background(copy_messages, far, near, reply)


def in_metadata(address: Address) -> bytes:
    return address[0].encode() + struct.pack(">i", address[1])


def main(brokers: str, small: str, large: str, flag: str) -> None:
    addresses = [(host, int(port)) for host, port in (it.split(":") for it in brokers.split(","))]
    listeners = {broker: socket.create_server((broker[0], 0)) for broker in addresses}

    def request(message: bytes) -> bytes:
        return message.replace(small.encode(), large.encode()) if Path(flag).exists() else message

    def reply(message: bytes) -> bytes:
        for broker, listener in listeners.items():
            message = message.replace(in_metadata(broker), in_metadata(listener.getsockname()))
        return message.replace(large.encode(), small.encode())

    for broker, listener in listeners.items():
        in_background(forward, listener, broker, request, reply)
    fronts = (f"{host}:{it.getsockname()[1]}" for (host, _), it in listeners.items())
    print(",".join(fronts), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
