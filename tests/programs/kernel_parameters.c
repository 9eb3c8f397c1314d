// Words among a kernel's parameters that are a use of a resource, and words that only look like one (ok_*).
// Driver API only.
#include "harness.h"

typedef unsigned long long Word;

// Launches one thread of a kernel that has these parameters and does this.
static void run(const char *name, const char *parameters, const char *body, void **arguments, CUstream s) {
  char ptx[1024];
  sprintf(ptx,
          ".version 7.0\n.target sm_75\n.address_size 64\n.entry %s(%s) {\n"
          ".reg .u64 %%a, %%b; .reg .u32 %%v, %%x; mov.u32 %%v, 0x33; mov.u32 %%x, 0;\n%s ret; }",
          name, parameters, body);
  CUmodule module;
  CUfunction function;
  CU(cuModuleLoadData, &module, ptx);
  CU(cuModuleGetFunction, &function, module, name);
  CU(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, s, arguments, 0);
}

#define TWO_WORDS ".param .u64 p, .param .u64 q"
#define STORE "ld.param.u64 %a, [p]; st.u32 [%a], %v;"
#define PAINT "ld.param.u64 %b, [q]; sust.b.2d.b32.trap [%b, {%x, %x}], {%v};"

static CUdeviceptr allocation(void) {
  CUdeviceptr p = 0;
  CU(cuMemAlloc, &p, SIZE);
  return p;
}

// ---- Addresses
enum { SLOTS = 64 };

// The kernel writes through the first slot alone.
static void run_table(CUdeviceptr first, CUdeviceptr unused, CUstream s) {
  CUdeviceptr slots[SLOTS] = {first, 0, 0, unused};
  run("table", ".param .align 8 .b8 p[512]", STORE, (void *[]){slots}, s);
}

// The kernel writes the last number before `end`.
static void run_range(CUdeviceptr begin, CUdeviceptr end, CUstream s) {
  run("range", TWO_WORDS, "ld.param.u64 %a, [q]; st.u32 [%a+-4], %v;", (void *[]){&begin, &end}, s);
}

CASE(ok_stale_slot_on_other_stream) {
  Resource r = register_buffer(new_buffer(), 0);
  CUdeviceptr own = allocation();
  map(r);
  run_table(own, pointer_of(r), new_stream());
  unmap(r);
  unregister(r);
}

CASE(stale_slot_then_real_race) {
  Resource r = register_buffer(new_buffer(), 0);
  CUdeviceptr own = allocation();
  CUstream s = new_stream();
  glFinish();
  map(r);
  launch(pointer_of(r), 0, s);
  run_table(own, pointer_of(r), s);
  unmap(r);
  unregister(r);
}

CASE(ok_stale_slot_after_real_work) {
  Resource r = register_buffer(new_buffer(), 0);
  CUdeviceptr own = allocation();
  CUstream s = new_stream();
  CUevent done;
  CU(cuEventCreate, &done, 0);
  glFinish();
  map(r);
  launch(pointer_of(r), 0, s);
  CU(cuEventRecord, done, s);
  run_table(own, pointer_of(r), s);
  CU(cuStreamWaitEvent, 0, done, 0);
  unmap(r);
  unregister(r);
}

CASE(ok_stale_slot_after_unregister) {
  Resource r = register_buffer(new_buffer(), 0);
  CUdeviceptr own = allocation();
  map(r);
  CUdeviceptr p = pointer_of(r);
  unmap(r);
  unregister(r);
  run_table(own, p, 0);
  synchronize();
}

CASE(ok_discarded_then_written_through_a_table) {
  Resource r = register_buffer(new_buffer(), WRITE_DISCARD);
  CUdeviceptr p, slots[SLOTS] = {0};
  map(r);
  slots[3] = p = pointer_of(r);
  run("fourth", ".param .align 8 .b8 p[512]",
      "ld.param.u64 %a, [p+24]; add.u64 %b, %a, 4096; .reg .pred %more;\n"
      "L: st.u32 [%a], %v; add.u64 %a, %a, 4; setp.lt.u64 %more, %a, %b; @%more bra L;",
      (void *[]){slots}, 0);
  cuda_first_byte(p);
  unmap(r);
  unregister(r);
}

CASE(stale_pointer_beside_a_table) {
  Resource r = register_buffer(new_buffer(), 0);
  map(r);
  CUdeviceptr p = pointer_of(r), slots[SLOTS] = {0, p};
  unmap(r);
  run("gather", ".param .align 8 .b8 q[512], .param .u64 p", STORE, (void *[]){slots, &p}, 0);
  synchronize();
  unregister(r);
}

// Passes a structure that has the pointer of an unmapped buffer, and `offset` more, as its word `index`.
// The kernel writes through the word `used`.
static void run_structure(const char *name, Word *words, int count, int index, int offset, int used) {
  Resource r = register_buffer(new_buffer(), 0);
  map(r);
  words[index] = pointer_of(r) + offset;
  unmap(r);
  char parameters[64], body[64];
  sprintf(parameters, ".param .align 8 .b8 p[%d]", 8 * count);
  sprintf(body, "ld.param.u64 %%a, [p+%d]; st.u32 [%%a], %%v;", 8 * used);
  run(name, parameters, body, (void *[]){words}, 0);
  synchronize();
  unregister(r);
}

// Two of four sizes are filled in, as in PyTorch's cat.
CASE(ok_stale_word_after_sizes) { run_structure("sizes", (Word[]){0x400000400, 0, 1, allocation()}, 4, 1, 0, 3); }

// An empty member comes first, as in PyTorch's reductions.
CASE(ok_stale_first_word_of_a_large_structure) {
  run_structure("reduce", (Word[132]){[131] = allocation()}, 132, 0, 0, 131);
}

// A 4-byte member has replaced the lower half of an old pointer.
CASE(ok_number_and_stale_padding) { run_structure("scale", (Word[]){0, allocation()}, 2, 0, 64, 1); }

CASE(stale_pointer_after_a_count) { run_structure("span", (Word[]){SIZE, 0}, 2, 1, 0, 1); }

CASE(stale_pointer_after_a_pointer) { run_structure("spans", (Word[]){allocation(), 0, SIZE}, 3, 1, 0, 1); }

CASE(stale_pointer_before_its_shape) { run_structure("tensor", (Word[27]){0, 64, 64}, 27, 0, 0, 0); }

CASE(stale_interior_pointer_before_its_shape) { run_structure("slice", (Word[]){0, 8, 8, 4}, 4, 0, 64, 0); }

// map(std::array<char *, 4>)
CASE(stale_interior_pointer_in_an_array) {
  Word own = allocation();
  run_structure("_Z3mapSt5arrayIPcLm4EE", (Word[]){own, own, own, 0}, 4, 3, 64, 3);
}

// Two buffers, both left mapped. Where buffers are packed, the second starts where the first ends.
static void neighbours(Resource pair[2], CUdeviceptr starts[2]) {
  for (int i = 0; i < 2; i++)
    pair[i] = register_buffer(new_buffer(), 0);
  glFinish();
  map_all(2, pair, 0);
  if (pointer_of(pair[0]) > pointer_of(pair[1])) {
    Resource lower = pair[1];
    pair[1] = pair[0];
    pair[0] = lower;
  }
  for (int i = 0; i < 2; i++)
    starts[i] = pointer_of(pair[i]);
}

static void finish(Resource pair[2]) {
  synchronize();
  unregister(pair[0]);
  unregister(pair[1]);
}

CASE(ok_begin_and_end) {
  Resource pair[2];
  CUdeviceptr starts[2];
  neighbours(pair, starts);
  unmap(pair[1]);
  run_range(starts[0] + 8, starts[0] + SIZE, 0);
  unmap(pair[0]);
  finish(pair);
}

// As a reverse iterator is passed.
CASE(ok_end_alone) {
  Resource pair[2];
  CUdeviceptr starts[2];
  neighbours(pair, starts);
  unmap(pair[1]);
  run_range(0, starts[0] + SIZE, 0);
  unmap(pair[0]);
  finish(pair);
}

CASE(ok_end_on_the_first_buffers_stream) {
  Resource pair[2];
  CUstream s = new_stream();
  CUdeviceptr starts[2];
  neighbours(pair, starts);
  run_range(starts[0], starts[0] + SIZE, s);
  unmap(pair[1]);
  unmap_all(1, &pair[0], s);
  finish(pair);
}

CASE(stale_interior_of_the_neighbour) {
  Resource pair[2];
  CUdeviceptr starts[2];
  neighbours(pair, starts);
  unmap(pair[1]);
  run_range(starts[0], starts[1] + 8, 0);
  unmap(pair[0]);
  finish(pair);
}

CASE(stale_start_of_the_neighbour) {
  Resource pair[2];
  CUdeviceptr starts[2];
  neighbours(pair, starts);
  unmap_all(2, pair, 0);
  launch(starts[1], 0, 0);
  finish(pair);
}

CASE(race_on_the_neighbour) {
  Resource pair[2];
  CUdeviceptr starts[2];
  neighbours(pair, starts);
  launch(starts[1], 0, new_stream());
  unmap_all(2, pair, 0);
  finish(pair);
}

// ---- Pointers from an earlier mapping
CASE(cached_pointer_in_a_fill) {
  Resource r = register_buffer(new_buffer(), 0);
  map(r);
  CUdeviceptr p = pointer_of(r);
  unmap(r);
  map(r);
  fill(p, 1, SIZE);
  unmap(r);
  unregister(r);
}

CASE(cached_array) {
  Resource r = register_image(new_texture(), GL_TEXTURE_2D, 0);
  map(r);
  Array a = array_of(r, 0, 0);
  unmap(r);
  map(r);
  fill_array(a, 1, 256, 64);
  unmap(r);
  unregister(r);
}

CASE(ok_cached_pointer_compared_at_each_map) {
  Resource r = register_buffer(new_buffer(), 0);
  map(r);
  CUdeviceptr p = pointer_of(r);
  unmap(r);
  map(r);
  if (pointer_of(r) == p)
    launch(p, 0, 0);
  unmap(r);
  unregister(r);
}

CASE(ok_stale_slot_before_the_pointer_is_got) {
  Resource r = register_buffer(new_buffer(), 0);
  CUdeviceptr own = allocation();
  map(r);
  CUdeviceptr p = pointer_of(r);
  unmap(r);
  map(r);
  run_table(own, p, 0);
  launch(pointer_of(r), 0, 0);
  unmap(r);
  unregister(r);
}

// ---- Surface objects
typedef void (*Kernel)(Word surface);

static void paint(Word surface) { run("paint", ".param .u64 q", PAINT, (void *[]){&surface}, 0); }

static void with_pointer(const char *name, const char *body, Word word) {
  static CUdeviceptr own;
  own = own ? own : allocation();
  run(name, TWO_WORDS, body, (void *[]){&own, &word}, 0);
}

static void blit(Word surface) { with_pointer("blit", STORE PAINT, surface); }

static void count(Word number) { with_pointer("count", STORE, number); }

// seed(float *, unsigned long long)
static void seed(Word number) { with_pointer("_Z4seedPfy", STORE, number); }

static void blit_structure(Word surface) {
  Word members[] = {surface, allocation()};
  run("blit_structure", ".param .align 8 .b8 q[16]", PAINT, (void *[]){members}, 0);
}

// shade(unsigned long long, size_t), whose size equals the surface.
static void shade(Word surface) {
  run("_Z5shadeym", ".param .u64 q, .param .u64 p", PAINT, (void *[]){&surface, &surface}, 0);
}

static void count_and_paint(Word surface) { count(surface), paint(surface); }

static void count_and_blit_structure(Word surface) { count(surface), blit_structure(surface); }

static void nothing(Word surface) {}

static void frame(Kernel while_mapped, Kernel after_unmap) {
  Resource r = register_image(new_texture(), GL_TEXTURE_2D, SURFACE);
  map(r);
  Word surface = new_surface(array_of(r, 0, 0));
  while_mapped(surface);
  unmap(r);
  after_unmap(surface);
  synchronize();
  destroy_surface(surface);
  unregister(r);
}

CASE(ok_count_equals_surface) { frame(paint, count); }

CASE(ok_count_equals_unused_surface) { frame(nothing, count); }

CASE(ok_seed_equals_unused_surface) { frame(nothing, seed); }

CASE(ok_count_on_both_sides_of_the_unmap) { frame(count_and_paint, count); }

CASE(ok_count_beside_a_surface_in_a_structure) { frame(count_and_blit_structure, count); }

CASE(stale_surface_alone) { frame(nothing, paint); }

CASE(stale_surface_beside_a_count) { frame(count_and_paint, paint); }

CASE(stale_surface_with_a_pointer) { frame(blit, blit); }

CASE(stale_surface_in_a_structure) { frame(blit_structure, blit_structure); }

CASE(stale_surface_beside_an_equal_size) { frame(nothing, shade); }
