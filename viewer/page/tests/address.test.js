// The address, and the browser's history.

import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, chosenIn, control, recorded, sample, shows, view } from "./support.js";

const OPEN_FINDING = ".finding > [aria-expanded=true]";

const back = (page) => page.evaluate(() => history.back());
const address = (page) => page.evaluate(() => location.hash);

test("Back undoes a link, a row and a finding, and keys make no history", async () => {
  const page = await view(sample());
  await shows(page, "#details", "call 20 ");
  await page.locator("#findings a:visible", { hasText: "call 19" }).click();
  await shows(page, "#details", "call 19 ");
  await page.locator(".row", { hasText: "cuMemsetD8Async" }).click();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await page.getByRole("button", { name: "gl-use-while-cuda-mapped" }).click();
  await shows(page, "#details", "call 22 ");
  for (const call of [17, 19, 20]) {
    await back(page);
    await shows(page, "#details", `call ${call} `);
    await shows(page, OPEN_FINDING, "already-mapped");
  }
  await page.evaluate(() => history.forward());
  await shows(page, "#details", "call 19 ");
});

test("an address restores its call and its finding", async () => {
  const page = await view(sample());
  await page.getByRole("button", { name: "gl-use-while-cuda-mapped" }).click();
  await page.locator("#findings a:visible", { hasText: "call 19" }).click();
  await becomes(() => address(page), "#call=19&finding=2");
  const again = await view(sample(), { hash: await address(page) });
  await shows(again, OPEN_FINDING, "gl-use-while-cuda-mapped");
  await shows(again, "#details", "call 19 ");
});

test("an address restores its resource", async () => {
  const trace = recorded("two_buffers_in_one_map");
  const page = await view(trace);
  for (const name of ["buffer 1", "buffer 2"]) {
    await control(page, "Resource").selectOption(name);
    const again = await view(trace, { hash: await address(page) });
    assert.equal(await chosenIn(again, "Resource"), name);
    await again.close();
  }
});

test("an address that names nothing opens on the first finding", async () => {
  const page = await view(sample(), { hash: "#call=x&finding=99&resource=-1" });
  assert.equal(await address(page), "#call=20&finding=1");
});
