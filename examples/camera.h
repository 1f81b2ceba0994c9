/* Stands in for a frame grabber's library: it owns a ring of frames and a stream, and fills the
 * frames on that stream. On a GPU they are in device memory. */
#pragma once

#include <glib.h>

enum { CAMERA_WIDTH = 256, CAMERA_HEIGHT = 128, CAMERA_SLOTS = 8 };
#define CAMERA_FRAME_BYTES (sizeof(guint16) * CAMERA_WIDTH * CAMERA_HEIGHT)

typedef struct {
  gpointer slots[CAMERA_SLOTS];
  gpointer stream;
  gboolean is_on_gpu;
} Camera;

/* `gpu` is CUDA's ordinal, or -1 for host memory. */
Camera camera_open(int gpu);
/* Queues the exposure. Every pixel of frame `number` reads 1000 + number % 100. */
void camera_expose(const Camera *camera, gpointer slot, int number);
void camera_close(Camera *camera);
