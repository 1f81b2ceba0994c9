#include "gst/gpufft/intake.h"

#include "core/foreign.h"
#include "gst/gpufft/allocator.h"
#include "gst/gpufft/cuda-memory.h"
#include "gst/gpufft/unpacker.h"

/* Pageable frames go through pinned blocks of about this size, one filling while another goes. */
#define STAGING_BYTES ((gsize)16 << 20)

/* So that the link stays busy while a long kernel, such as a histogram's, has the GPU. */
#define UPLOADED_AHEAD_BYTES ((gsize)16 << 20)

struct GfIntake {
  GfDevice *device;
  GfStream *stream, *upload_stream;
  GfPool *staging, *fetched;
  gsize staging_bytes, fetched_bytes; /* the most so far, so that short buffers resize nothing */
  GfUnpacker *unpacker;
};

GfIntake *gf_intake_new(GfDevice *device, GfStream *stream) {
  GfIntake *intake = g_new(GfIntake, 1);
  *intake = (GfIntake){.device = device,
                       .stream = stream,
                       .upload_stream = gf_stream_new(device),
                       .staging = gf_pool_new(device, GF_MEMORY_PINNED),
                       .fetched = gf_pool_new_deep(device, GF_MEMORY_DEVICE, UPLOADED_AHEAD_BYTES)};
  intake->unpacker = gf_unpacker_new(intake->upload_stream, stream);
  return intake;
}

void gf_intake_free(GfIntake *intake) {
  gf_unpacker_free(intake->unpacker);
  gf_stream_free(intake->upload_stream);
  gf_pool_close(intake->staging);
  gf_pool_close(intake->fetched);
  g_free(intake);
}

void gf_input_clear(GfInput *input) {
  if (input->map.memory)
    gst_buffer_unmap(input->buffer, &input->map);
  g_clear_pointer(&input->fetched, gf_block_unref);
}

static gsize frame_bytes(const GfInput *input) {
  return input->packing.row_bytes * input->packing.height;
}

static gboolean map_input(GfInput *input, GError **error) {
  return input->map.memory || gf_buffer_map_read(input->buffer, &input->map, error);
}

/* Finds dense frames in one of our blocks. */
static gboolean locate_in_block(const GfIntake *intake, GfInput *input, int first, GfSpan *span) {
  if (!gf_packing_is_dense(&input->packing) || !gf_buffer_get_span(input->buffer, span))
    return FALSE;
  span->offset += input->packing.offset + first * frame_bytes(input);
  input->crossed |= span->block->kind == GF_MEMORY_DEVICE && span->block->device != intake->device;
  return TRUE;
}

/* The input's chunks, if `count` of its frames are best uploaded as those. Ask this first: looking
 * for the frames themselves has the host decode them. */
static GfPackedFrames *ref_chunks(const GfIntake *intake, const GfInput *input, int count) {
  const GfPacking *packing = &input->packing;
  g_autoptr(GfPackedFrames) packed = gf_buffer_ref_packed_frames(input->buffer);
  gboolean suits = packed && gf_packing_is_dense(packing) && packing->offset == 0 &&
                   packed->frame_bytes == frame_bytes(input) &&
                   gf_unpacking_pays(intake->device, count * packed->frame_bytes) &&
                   gf_packed_frames_are_walked(packed);
  return suits ? g_steal_pointer(&packed) : NULL;
}

static gboolean upload_through_staging(GfIntake *intake, GfInput *input, int first, int count,
                                       GfSpan to, GError **error) {
  gsize bytes = frame_bytes(input);
  int at_once = (int)CLAMP(STAGING_BYTES / bytes, 1, (gsize)count);
  intake->staging_bytes = MAX(intake->staging_bytes, at_once * bytes);
  for (int done = 0; done < count; done += at_once, to.offset += at_once * bytes) {
    int frames = MIN(at_once, count - done);
    g_autoptr(GfBlock) staged = gf_pool_take(intake->staging, intake->staging_bytes, error);
    if (!staged || !gf_block_wait(staged, GF_WRITE, error))
      return FALSE;
    gf_packing_unpack(&input->packing, input->map.data, first + done, frames, staged->data);
    if (!gf_stream_copy(intake->upload_stream, to, gf_span(staged, 0), frames * bytes, error))
      return FALSE;
  }
  return TRUE;
}

gboolean gf_intake_copy(GfIntake *intake, GfInput *input, int first, int count, GfSpan to,
                        GError **error) {
  if (gf_device_is_host(intake->device)) {
    if (!map_input(input, error))
      return FALSE;
    gf_packing_unpack(&input->packing, input->map.data, first, count, gf_span_address(to));
    return TRUE;
  }
  const GfPacking *packing = &input->packing;
  if (gf_buffer_is_cuda_memory(input->buffer) && packing->frames == 1 && !packing->byte_swapped) {
    GfPlane luma = {packing->offset, packing->stride, packing->row_bytes, packing->height};
    return gf_cuda_memory_read(intake->upload_stream, input->buffer, &luma, to, error);
  }
  g_autoptr(GfPackedFrames) packed = ref_chunks(intake, input, count);
  if (packed) {
    input->uploaded = TRUE;
    return gf_unpacker_run(intake->unpacker, packed, first, count, to, error);
  }
  GfSpan from;
  gboolean located = locate_in_block(intake, input, first, &from);
  gboolean is_on_gpu = located && from.block->kind == GF_MEMORY_DEVICE;
  if (is_on_gpu && gf_devices_share_backend(from.block->device, intake->device))
    return gf_stream_copy(intake->stream, to, from, count * frame_bytes(input), error);
  input->uploaded = TRUE;
  if (located && !is_on_gpu && gf_block_is_pinned_for(from.block, intake->device))
    return gf_stream_copy(intake->upload_stream, to, from, count * frame_bytes(input), error);
  return map_input(input, error) && upload_through_staging(intake, input, first, count, to, error);
}

static gboolean locate_in_place(GfIntake *intake, GfInput *input, int first, GfSpan *span) {
  if (!gf_device_is_host(intake->device))
    return locate_in_block(intake, input, first, span) &&
           gf_block_is_within_reach(span->block, intake->device);
  if (!gf_packing_is_dense(&input->packing) || !map_input(input, NULL))
    return FALSE;
  *span = gf_host_span(input->map.data + input->packing.offset + first * frame_bytes(input));
  return TRUE;
}

gboolean gf_intake_fetch(GfIntake *intake, GfInput *input, int first, int count, GfSpan *frames,
                         GError **error) {
  gsize alignment =
      gf_device_is_host(intake->device) ? input->packing.sample_bytes : GF_GPU_ALIGNMENT;
  g_autoptr(GfPackedFrames) packed = ref_chunks(intake, input, count);
  if (!packed && locate_in_place(intake, input, first, frames) &&
      gf_span_is_aligned(*frames, alignment))
    return TRUE;
  g_clear_pointer(&input->fetched, gf_block_unref);
  intake->fetched_bytes = MAX(intake->fetched_bytes, count * frame_bytes(input));
  input->fetched = gf_pool_take(intake->fetched, intake->fetched_bytes, error);
  if (!input->fetched)
    return FALSE;
  *frames = gf_span(input->fetched, 0);
  return gf_intake_copy(intake, input, first, count, *frames, error);
}

/* With two buffers, the source fills one while the other is uploaded. There is no maximum, or a
 * queue downstream would starve the source. */
#define LEAST_POOL_BUFFERS 2

static gsize pool_buffer_bytes(const GfInputInfo *info) {
  return info->is_video ? info->video.size
                        : gf_frame_bytes(&info->frame) * info->frame.frames_per_buffer;
}

GstBufferPool *gf_input_pool_new(GstCaps *caps, const GfInputInfo *info, GstAllocator *allocator,
                                 GError **error) {
  gsize size = pool_buffer_bytes(info);
  g_autoptr(GstBufferPool) pool =
      info->is_video ? gst_video_buffer_pool_new() : gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, (guint)size, LEAST_POOL_BUFFERS, 0);
  gst_buffer_pool_config_set_allocator(config, allocator, NULL);
  if (gst_buffer_pool_set_config(pool, config) && size <= G_MAXINT)
    return g_steal_pointer(&pool);
  g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
              "A pool's buffers have under 2 GiB, and these would have %" G_GSIZE_FORMAT
              " bytes. Lower frames-per-buffer",
              size);
  return NULL;
}

void gf_propose_allocation(GfDevice *device, GstQuery *query) {
  GstCaps *caps = NULL;
  GfInputInfo info;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!caps || !gst_caps_is_fixed(caps) || !gf_input_info_from_caps(&info, caps, NULL))
    return;
  if (info.is_video)
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  if (gf_device_is_host(device) || gf_caps_name_cuda_memory(caps))
    return;
  g_autoptr(GfAllocator) pinned = gf_allocator_new(device, GF_MEMORY_PINNED);
  gst_query_add_allocation_param(query, GST_ALLOCATOR(pinned), NULL);
  g_autoptr(GstBufferPool) pool = gf_input_pool_new(caps, &info, GST_ALLOCATOR(pinned), NULL);
  if (pool)
    gst_query_add_allocation_pool(query, pool, (guint)pool_buffer_bytes(&info), LEAST_POOL_BUFFERS,
                                  0);
}
