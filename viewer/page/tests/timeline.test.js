// The findings, the timeline, the list of calls and the page as a whole.

import assert from "node:assert/strict";
import { test } from "node:test";
import { nextFrame, pixels, sample, shows, stretch, view } from "./support.js";

const LEAK = "traces/driver/report_texture_never_unregistered.cugl";
const CHOSEN = ".row[aria-selected=true]";
/** Leaves the first frame of the sample with no finding, whose lines would move the lanes down. */
const WITHOUT_CALLOUTS = { flags: ["--allow", "access-against-flags"] };

for (const [name, rule, call] of [
  ["abort_in_debug_callback", "gl-mapping-lost", "cuGraphicsMapResources"],
  ["texture_never_unregistered", "resource-leak", "glDeleteTextures"],
  ["legacy_register_in_second_thread", "no-gl-context", "cuGLRegisterBufferObject"],
  ["registered_never_mapped", "registered-never-mapped", "cuGraphicsGLRegisterBuffer"],
  ["volumes_in_small_address_space", "address-space-exhausted", "cuGraphicsGLRegisterImage"],
]) {
  test(`the report of ${name} opens on its cause`, async () => {
    const page = await view(`traces/driver/report_${name}.cugl`);
    await shows(page, "main > :first-child .finding", `[${rule}]`, call, "Help:");
    await shows(page, CHOSEN, call);
  });
}

test("choosing a finding moves to its calls", async () => {
  const page = await view([...sample().slice(0, -2), ...Array(50).fill({ thread: 1, function: "glFlush" })]);
  await page.keyboard.press("0");
  await page.getByRole("button", { name: "gl-use-while-cuda-mapped" }).click();
  await shows(page, CHOSEN, "22", "glMapBuffer", "GL_INVALID_OPERATION");
  const [first, last] = await stretch(page);
  assert.ok(first > 10 && first <= 19 && last >= 22 && last < 30, `${first} to ${last}`);
  await page.locator("#findings a:visible", { hasText: "call 19" }).click();
  await shows(page, "#details", "call 19");
});

test("lint's settings apply, and the page says so", async () => {
  const page = await view(sample(), { flags: ["--allow", "already-mapped"] });
  await shows(page, "#findings", "The settings leave out 1 finding.");
  assert.doesNotMatch(await page.innerText("#findings"), /already-mapped/);
});

test("a link points at a call, which shows each resource's state", async () => {
  const page = await view(sample(), { hash: "#call=11" });
  await shows(
    page,
    "#details",
    "call 11",
    "waves.cu:31 in init",
    'buffer 7 "points"',
    "GL's → registered",
    "80 µs",
  );
  await page.locator(".row", { hasText: "cuMemsetD8Async" }).click();
  await shows(page, "#details", "resource1.pointer+256", "mapped by CUDA", "stream 1");
  await page.waitForURL(/#call=15&finding=1$/);
});

test("keys, the wheel and dragging zoom and pan", async () => {
  const page = await view(LEAK);
  await page.keyboard.press("0");
  const [, end] = await stretch(page);
  assert.ok(end > 2000);
  await page.keyboard.press("+");
  const half = await stretch(page);
  assert.ok(Math.abs(half[1] - half[0] - end / 2) < 2, `${half}`);
  await page.keyboard.press("Shift+ArrowRight");
  const panned = await stretch(page);
  assert.ok(panned[0] > half[0] + end / 10, `${panned}`);

  const { y } = await page.locator("#timeline").boundingBox();
  await page.mouse.move(600, y + 100);
  await page.mouse.down();
  await page.mouse.move(700, y + 100);
  await page.mouse.up();
  const dragged = await stretch(page);
  assert.ok(dragged[0] < panned[0], `${dragged}`);

  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -900);
  await page.keyboard.up("Control");
  await nextFrame(page);
  const [first, last] = await stretch(page);
  assert.ok(last - first < 30, `${first} to ${last}`);

  await page.mouse.click(700, y + 100);
  const chosen = Number(await page.innerText(`${CHOSEN} .index`));
  assert.ok(chosen > first && chosen < last, `${chosen}`);
  await page.keyboard.press("ArrowRight");
  await shows(page, "#details", `call ${chosen + 1} `);
});

test("the list searches, filters and scrolls", async () => {
  const page = await view(LEAK);
  await page.locator("#calls").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await shows(page, ".row:last-child", String(Number((await page.innerText("#summary")).split(" ")[0]) - 1));
  await page.keyboard.press("/");
  await page.keyboard.type("gldeletetex CASES.C");
  await shows(page, "#matches", "200 calls found");
  await page.locator("#calls").press("End");
  await shows(page, ".row[aria-selected=true]:last-child", "glDeleteTextures");

  const other = await view(sample());
  await other.getByLabel("Failures only").check();
  assert.deepEqual(await other.locator(".row .index").allInnerTexts(), ["20", "22", "23"]);
});

test("a lane is coloured by state", async () => {
  const page = await view(sample().slice(0, 22), WITHOUT_CALLOUTS);
  await page.keyboard.press("0");
  await nextFrame(page);
  const timeline = page.locator("#timeline");
  const width = await timeline.evaluate((canvas) => canvas.width);
  const row = await pixels(timeline, [0, 26, width, 1]);
  const state = ([red, , blue]) => ({ "198,247": "registered", "242,22": "CUDA" })[`${red},${blue}`] ?? [];
  const states = row.flatMap(state).filter((name, at, all) => name !== all[at - 1]);
  assert.deepEqual(states, ["registered", "CUDA", "registered"]);
});

test("a use has its mark however many others are drawn with it", async () => {
  const lines = sample();
  const [start, frame] = [lines.slice(0, 16), [...lines.slice(16, 20), ...Array(30).fill(lines[20])]];
  const page = await view(
    [...start, ...frame, ...Array(5000).fill({ thread: 1, function: "glFlush" })],
    WITHOUT_CALLOUTS,
  );
  await page.keyboard.press("0");
  await nextFrame(page);
  const uses = await pixels(page.locator("#timeline"), [205, 51, 30, 16]);
  const has = (...colour) => uses.some((pixel) => String(pixel) === String([...colour, 255]));
  assert.deepEqual({ cuda: has(0x1a, 0x1d, 0x23), gl: has(0x0b, 0x57, 0xb8) }, { cuda: true, gl: true });
});

test("keys do nothing in a list with no matches", async () => {
  const page = await view(sample());
  const [details, calls] = [await page.innerText("#details"), await stretch(page)];
  await page.fill("#search", "absent");
  await page.keyboard.press("Tab");
  for (const key of ["ArrowDown", "ArrowUp", "End", "Home"]) await page.locator("#calls").press(key);
  assert.deepEqual([await page.innerText("#details"), await stretch(page)], [details, calls]);
});

test("a leak is a ramp in the plot of memory", async () => {
  const memory = (await view(LEAK)).locator("#memory");
  assert.match(await memory.getAttribute("aria-label"), /190.7 MiB at the end, 190.7 MiB of it leaked/);
  const height = async (x) =>
    (await pixels(memory, [x, 0, 1, 88])).filter(([red, , blue]) => red > blue).length;
  const heights = [await height(400), await height(800), await height(1200)];
  assert.ok(heights[0] > 5 && heights[1] > heights[0] + 15 && heights[2] > heights[1] + 15, `${heights}`);
});

test("times are totalled by resource", async () => {
  await shows(
    await view(sample()),
    "#times",
    'buffer 7 "points"\t80 µs in 1 call\t500 µs in 3 calls\t50 µs in 1 call',
  );
});

test("a long trace keeps its findings' surroundings, and says what it left out", async () => {
  const [lines, filler] = [sample(), Array(5000).fill({ thread: 1, function: "glFlush" })];
  const long = [...lines.slice(0, 22), ...filler, ...lines.slice(22, 24), ...filler];
  const page = await view(long, { flags: ["--max-calls", "200"] });
  assert.match(await page.innerText("#caveats"), /leaves out 98\d\d of 10021 calls/);
  await shows(page, CHOSEN, "5020", "cudaErrorAlreadyMapped");
  await shows(page, "#details", "mapped by CUDA");
  await page.evaluate(() => location.assign("#call=3000"));
  await shows(page, CHOSEN, "calls left out");
});

test("the theme follows the system and its button", async () => {
  const page = await view(sample(), { colorScheme: "dark" });
  const lightness = () =>
    page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await lightness()) < 40);
  await page.getByRole("button", { name: "Light / dark" }).click();
  assert.ok((await lightness()) > 220);
});

for (const colorScheme of ["light", "dark"]) {
  test(`states and uses differ without colour, in the ${colorScheme} theme`, async () => {
    const page = await view(sample(), { colorScheme });
    const ground = colorScheme === "dark" ? 30 : 255;
    const grey = ([red, green, blue, opacity]) =>
      ground + ((0.3 * red + 0.59 * green + 0.11 * blue - ground) * opacity) / 255;
    const samples = await page.locator("#legend canvas").all();
    const greys = await Promise.all(samples.map(async (sample) => (await pixels(sample)).map(grey)));
    assert.equal(greys.length, 9);
    greys.forEach((one, at) => {
      for (const other of greys.slice(at + 1)) {
        const differing = one.filter((value, pixel) => Math.abs(value - other[pixel]) > 15).length;
        assert.ok(differing >= 20, `samples ${at} and ${greys.indexOf(other)} differ in ${differing} pixels`);
      }
    });
  });
}

test("text from a trace stays text", async () => {
  const hostile = "</script><!--<img src=x onerror=document.title=1>\t&amp;\u202e";
  const shown = "</script><!--<img src=x onerror=document.title=1>\\t&amp;\\u{202e}";
  const lines = sample();
  const find = (name) => lines.findLast((line) => line.function === name);
  lines[0].command = [hostile];
  lines[2].name = find("glObjectLabel").args.label = find("eglMakeCurrent").facts.gl_renderer = hostile;
  find("glMapBuffer").messages[0].text = hostile;
  find("cuGraphicsMapResources").site.caller = hostile;
  lines.splice(3, 0, { event: "remark", text: hostile });
  const page = await view(lines, { hash: "#call=22" });
  for (const panel of ["#title", "#caveats", "#findings", "#details", "#times", "#machine"]) {
    await shows(page, panel, shown);
  }
  assert.equal(await page.locator("img").count(), 0);
});
