// Contents that the report's tests can tell apart. Driver API only; record with --contents.
#include "harness.h"
#include <math.h>

static void copy_to_array(Array array, const void *bytes, size_t row_bytes, size_t rows) {
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = bytes,
                        .srcPitch = row_bytes,
                        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                        .dstArray = array,
                        .WidthInBytes = row_bytes,
                        .Height = rows};
  CU(cuMemcpy2D, &copy);
}

static GLuint new_bound_texture(GLenum target) {
  GLuint name;
  glGenTextures(1, &name);
  glBindTexture(target, name);
  return name;
}

// Each byte of a layer's level is 100 + 10 * layer + level.
CASE(distinct_layers_and_levels) {
  enum { SIDE = 16, LAYERS = 3, LEVELS = 3 };
  GLuint texture = new_bound_texture(GL_TEXTURE_2D_ARRAY);
  GL(glTexStorage3D, GL_TEXTURE_2D_ARRAY, LEVELS, GL_RGBA8, SIDE, SIDE, LAYERS);
  Resource resource = register_image(texture, GL_TEXTURE_2D_ARRAY, 0);
  map(resource);
  for (int layer = 0; layer < LAYERS; layer++)
    for (int level = 0; level < LEVELS; level++)
      fill_array(array_of(resource, layer, level), 100 + 10 * layer + level, 4 * SIDE >> level, SIDE >> level);
  unmap(resource);
  unregister(resource);
}

// Red and green climb to 100 in the first frame, and to 1000 in the second. Alpha is 1.
CASE(bright_float_texture) {
  enum { SIDE = 11 };
  GLuint texture = new_bound_texture(GL_TEXTURE_2D);
  GL(glTexStorage2D, GL_TEXTURE_2D, 1, GL_RGBA32F, SIDE, SIDE);
  Resource resource = register_image(texture, GL_TEXTURE_2D, 0);
  for (int step = 10; step <= 100; step *= 10) {
    float texels[SIDE][SIDE][4];
    for (int y = 0; y < SIDE; y++)
      for (int x = 0; x < SIDE; x++)
        memcpy(texels[y][x], (float[]){step * x, step * y, 0, 1}, sizeof texels[y][x]);
    map(resource);
    copy_to_array(array_of(resource, 0, 0), texels, sizeof texels[0], SIDE);
    unmap(resource);
  }
  unregister(resource);
}

// One call maps two buffers. Each frame changes floats 100, 500 and 900 of both; the second frame
// leaves a NaN in the second buffer.
CASE(two_buffers_in_one_map) {
  Resource resources[] = {register_buffer(new_buffer(), 0), register_buffer(new_buffer(), 0)};
  for (int frame = 0; frame < 3; frame++) {
    map_all(2, resources, 0);
    for (int buffer = 0; buffer < 2; buffer++) {
      float values[SIZE / sizeof(float)] = {1234567.5f, 1234568.5f, buffer && frame == 1 ? NAN : 0};
      values[100] = values[500] = values[900] = 10 * (buffer + 1) + frame;
      CU(cuMemcpyHtoD, pointer_of(resources[buffer]), values, SIZE);
    }
    unmap_all(2, resources, 0);
  }
  unregister(resources[0]);
  unregister(resources[1]);
}

// CUDA writes a red left half and a blue right half in padded rows. GL reads the rows as packed.
CASE(sheared_pixel_buffer) {
  enum { WIDTH = 60, HEIGHT = 40, PITCH = 256 };
  const unsigned red = 0xFF0000FF, blue = 0xFFFF0000;
  unsigned texels[HEIGHT][WIDTH];
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      texels[y][x] = x < WIDTH / 2 ? red : blue;

  new_bound_texture(GL_TEXTURE_2D);
  GL(glTexStorage2D, GL_TEXTURE_2D, 1, GL_RGBA8, WIDTH, HEIGHT);
  GLuint buffer;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
  GL(glBufferData, GL_PIXEL_UNPACK_BUFFER, PITCH * HEIGHT, 0, GL_STREAM_DRAW);
  Resource resource = register_buffer(buffer, 0);
  map(resource);
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = texels,
                        .srcPitch = sizeof texels[0],
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = pointer_of(resource),
                        .dstPitch = PITCH,
                        .WidthInBytes = sizeof texels[0],
                        .Height = HEIGHT};
  CU(cuMemcpy2D, &copy);
  unmap(resource);
  GL(glTexSubImage2D, GL_TEXTURE_2D, 0, 0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, 0);
  unregister(resource);
}
