import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { HyveError } from "../model/errors.ts";
import { decodeText, encodeLike } from "./text.ts";

const TEXT = "name: é 😀 \ufffd\r\n";
const littleEndian = (text: string): Buffer => Buffer.from(text, "utf16le");

Deno.test("every supported encoding gives the same text, and an edit keeps it", () => {
  const encoders = [
    (text: string) => Buffer.from(text),
    (text: string) => Buffer.from(`\ufeff${text}`),
    (text: string) => littleEndian(`\ufeff${text}`),
    (text: string) => littleEndian(`\ufeff${text}`).swap16(),
  ];
  for (const encode of encoders) {
    assert.equal(decodeText(encode(TEXT), "a.yaml"), TEXT);
    assert.equal(decodeText(encode(""), "a.yaml"), "");
    assert.deepEqual(encodeLike(encode(TEXT), "new: ü"), encode("new: ü"));
  }
});

Deno.test("text that cannot be decoded names its file, and says how to save it", () => {
  const files = {
    "UTF-16LE without a mark": littleEndian("a: b"),
    "UTF-16BE without a mark": littleEndian("a: b").swap16(),
    "UTF-16 without a mark, beyond ASCII": littleEndian(TEXT),
    "UTF-16 that is cut short": littleEndian("\ufeffa: b").subarray(0, -1),
    "UTF-32": Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0]),
    "Latin-1": Buffer.from("a: é", "latin1"),
  };
  for (const [file, bytes] of Object.entries(files)) {
    assert.throws(() => decodeText(bytes, file), (error) => {
      assert.ok(error instanceof HyveError);
      assert.equal(error.problem.location?.file, file);
      return error.problem.hint === "Save the file as UTF-8.";
    }, file);
  }
});
