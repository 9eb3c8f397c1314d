// The picture that a program produced, beside the one that it probably meant.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pixels, recorded, sample, shows, view } from "./support.js";

test("a sheared picture stands beside the one that was meant", async () => {
  const page = await view(recorded("sheared_pixel_buffer"));
  await shows(page, "#layouts", "As it is read 60×40", "240 bytes a row", "256 bytes a row");
  /** The colours down the left edge, which CUDA made red. */
  const edge = async (side) =>
    new Set((await pixels(page.locator("#layouts canvas").nth(side), [0, 0, 1, 40])).map(String));
  assert.ok((await edge(0)).has("0,0,255,255"));
  assert.deepEqual(await edge(1), new Set(["255,0,0,255"]));
});

test("other findings have no such pictures", async () => {
  assert.equal(await (await view(sample())).isVisible("#layouts"), false);
});
