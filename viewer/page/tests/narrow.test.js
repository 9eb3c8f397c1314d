// The page in a narrow window.

import assert from "node:assert/strict";
import { test } from "node:test";
import { nextFrame, pixels, recorded, sample, view } from "./support.js";

const box = (locator) => locator.evaluate((node) => node.getBoundingClientRect().toJSON());

for (const width of [400, 550, 700]) {
  const viewport = { width, height: 900 };

  test(`at ${width} pixels, pictures keep apart and within the window`, async () => {
    const page = await view(recorded("bright_float_texture"), { viewport });
    const pictures = page.locator("#hand-off canvas");
    const [before, after] = [await box(pictures.nth(0)), await box(pictures.nth(1))];
    assert.ok(before.right <= after.left || before.bottom <= after.top);
    assert.ok(Math.abs(after.width - after.height) < 1 && after.width > 300);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width);
  });

  test(`at ${width} pixels, a failed row has its function and the timeline is mostly plot`, async () => {
    const page = await view(sample(), { viewport });
    const row = page.locator(".row[aria-selected=true]");
    const [name, code] = [await box(row.locator("b")), await box(row.locator(".code"))];
    assert.ok(name.width > 100 && name.right <= code.right, `${name.right} is past ${code.right}`);
    assert.ok((await box(row.locator(".flag"))).width > 50);

    // The ruler's first line marks call 0, and is the only thing in the canvas's last row before it.
    await page.keyboard.press("0");
    await nextFrame(page);
    const timeline = page.locator("#timeline");
    const size = await timeline.evaluate(({ width, height }) => ({ width, height }));
    const lastRow = await pixels(timeline, [0, size.height - 1, size.width, 1]);
    const start = lastRow.findIndex(([, , , opacity]) => opacity > 0);
    assert.ok(start > 0 && start < 0.3 * size.width, `the plot starts at ${start} of ${size.width}`);
  });
}
