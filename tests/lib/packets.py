"""HTTP traffic for tests.

packets.py file N [FIRST]    writes a capture of exchanges up to N; number i takes i microseconds
packets.py live PORT NAME N  serves and makes N requests on loopback, for /NAME/0 and on
packets.py inject LINK NAME  sends the frames of one exchange, for /NAME, out of an interface
"""
import http.client
import http.server
import random
import socket
import struct
import sys
import threading


def datagram(to_server: bool, sequence: int, payload: bytes, port: int = 5000) -> bytes:
    ports = (port, 80) if to_server else (80, port)
    tcp = struct.pack("!HHIIBB6x", *ports, sequence, 0, 5 << 4, 0) + payload
    return struct.pack("!BxH5xB2xII", 0x45, 20 + len(tcp), 6, 0x7F000001, 0x7F000001) + tcp


def packet(microseconds: int, to_server: bool, sequence: int, payload: bytes) -> bytes:
    ip = datagram(to_server, sequence, payload)
    return struct.pack("<IIII", *divmod(microseconds, 10**6), len(ip), len(ip)) + ip


def write_file(count: int, first: int = 0) -> None:
    out = sys.stdout.buffer
    out.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 101))
    for i in range(first, count):
        request = b"GET /%06d HTTP/1.1\r\nX-Id: \xff\r\n\r\n" % i
        response = b"HTTP/1.1 204 No Content\r\nServer: made\r\n\r\n"
        out.write(packet(i * 10**6, True, i * len(request), request))
        out.write(packet(i * 10**6 + i, False, i * len(response), response))


def talk(port: int, name: str, count: int) -> None:
    server = http.server.HTTPServer(("127.0.0.1", port), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for i in range(count):
        client = http.client.HTTPConnection("127.0.0.1", port)
        client.request("GET", f"/{name}/{i}")
        client.getresponse().read()
        client.close()
    server.shutdown()


def inject(interface: str, name: str) -> None:
    ethernet = struct.pack("!6s6sH", b"\2", b"\2", 0x0800)
    port = random.randrange(1024, 65536)
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
        link.bind((interface, 0))
        link.send(ethernet + datagram(True, 0, f"GET /{name} HTTP/1.1\r\n\r\n".encode(), port))
        link.send(ethernet + datagram(False, 0, b"HTTP/1.1 204 No Content\r\n\r\n", port))


if __name__ == "__main__":
    if sys.argv[1] == "file":
        write_file(*map(int, sys.argv[2:]))
    elif sys.argv[1] == "inject":
        inject(sys.argv[2], sys.argv[3])
    else:
        talk(int(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
