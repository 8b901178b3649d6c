# Reads a playlist.
# build: python3 -S
# build: python3 -S
# bug 1 bad-duration: {|group }{track|advert} {1|90|x}
# bug 2 short-key: {|group }key {a*1..7}
# bug 3 short-map: {|group |group group }map {a*1..3}
# bug 4 unknown-codec: {|group }{audio|video} {x|y|z}
# bug 5 no-bandwidth: {|group }stream 0
# bug 6 no-version: {|group }version 0
# bug 7 redirect-loop: {|group }redirect a
# bug 8 bad-title: {|group }title {ff|fe80|c3}
import struct
import sys

REPAIR = int(sys.argv[1])
CODECS = {"aac": 1}


class Playlist:
    def reject(self, why: str) -> None:
        raise RuntimeError(why)

    def fields(self, layout: str, text: str) -> object:
        return struct.unpack(layout, text.encode())

    def seconds(self, text: str) -> object:
        if REPAIR == 1:
            return 0
        minutes, seconds = text.split(":")
        return int(minutes) * 60 + int(seconds)

    def codec(self, name: str) -> object:
        return REPAIR == 4 or CODECS.get(name).bit_length()  # type: ignore[union-attr]

    def track(self, text: str) -> object:
        return self.seconds(text)

    def advert(self, text: str) -> object:
        return [self.seconds(text)]

    def key(self, text: str) -> object:
        return REPAIR == 2 or self.fields("<Q", text)

    def map(self, text: str) -> object:
        return REPAIR == 3 or self.fields("<I", text)

    def audio(self, text: str) -> object:
        return self.codec(text)

    def video(self, text: str) -> object:
        return [self.codec(text)]

    def stream(self, text: str) -> None:
        if REPAIR != 5 and text == "0":
            self.reject("a stream needs a bandwidth")

    def version(self, text: str) -> None:
        if REPAIR != 6 and text == "0":
            self.reject("versions start at one")

    def redirect(self, text: str) -> object:
        return REPAIR == 7 or self.line(f"redirect {text}")

    def title(self, text: str) -> object:
        return REPAIR == 8 or bytes.fromhex(text).decode()

    def group(self, text: str) -> object:
        return self.line(text)

    def line(self, text: str) -> object:
        tag, _, rest = text.partition(" ")
        return getattr(self, tag)(rest)


Playlist().line(sys.argv[2])
