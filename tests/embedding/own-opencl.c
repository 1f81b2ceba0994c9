/* The application's own OpenCL contexts, queues and buffers, through the public API. */
#define CL_TARGET_OPENCL_VERSION 120

#include "tests/embedding/application.h"

#include "gst/gpufft/api/tensor.h"

#include <CL/cl.h>

#define DOUBLING "gpuconvert scale=2"
#define CL(call) fail_unless_equals_int(call, CL_SUCCESS)

static void release_context(gpointer context) {
  clReleaseContext(context);
}

static void release_queue(gpointer queue) {
  clReleaseCommandQueue(queue);
}

static void release_memory(gpointer memory) {
  clReleaseMemObject(memory);
}

/* Of all the devices of the platform under test. */
static cl_context new_context(void) {
  if (!on_opencl())
    skip_case("needs the OpenCL back end");
  cl_platform_id platforms[16];
  cl_uint count = 0;
  CL(clGetPlatformIDs(G_N_ELEMENTS(platforms), platforms, &count));
  for (cl_uint i = 0; i < count; i++) {
    char name[128] = "";
    CL(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platforms[i], 0};
    if (g_str_equal(name, gst_gpufft_device_get_platform(default_device())))
      return keep(clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL),
                  release_context);
  }
  ck_abort_msg("No platform has the device's name for it");
  return NULL;
}

static cl_command_queue queue_on(cl_context context, gsize device,
                                 cl_command_queue_properties order) {
  cl_device_id ids[64];
  size_t bytes = 0;
  CL(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof ids, (void *)ids, &bytes));
  if (device >= bytes / sizeof(cl_device_id))
    skip_case("needs two devices of one platform");
  cl_command_queue queue = clCreateCommandQueue(context, ids[device], order, NULL);
  if (!queue && order)
    skip_case("the device has no queues that are out of order");
  return keep(queue, release_queue);
}

static cl_command_queue new_queue(cl_context context) {
  return queue_on(context, 0, 0);
}

static Array *some_frame(void) {
  return array_random("float32", 1, 20, 24);
}

/* With zeros before the frame. */
static guint8 *bytes_of(const Array *frame, gsize offset) {
  guint8 *bytes = keep(g_malloc0(offset + array_bytes(frame)), g_free);
  gst_buffer_extract(keep_mini_object(array_to_buffer(frame)), 0, bytes + offset,
                     array_bytes(frame));
  return bytes;
}

static cl_mem memory_with(cl_context context, const Array *frame, gsize offset) {
  return keep(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, offset + array_bytes(frame),
                             bytes_of(frame, offset), NULL),
              release_memory);
}

static cl_mem memory_for(cl_context context, const Array *frame, gsize offset) {
  return memory_with(context, array_scaled(frame, 0, 0), offset);
}

static void copy(cl_command_queue queue, cl_mem to, gsize to_offset, cl_mem from, gsize from_offset,
                 const Array *like) {
  CL(clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, array_bytes(like), 0, NULL,
                         NULL));
}

static Array *read_back(cl_command_queue queue, cl_mem memory, gsize offset, const Array *like) {
  g_autofree void *bytes = g_malloc(array_bytes(like));
  CL(clEnqueueReadBuffer(queue, memory, CL_TRUE, offset, array_bytes(like), bytes, 0, NULL, NULL));
  return array_from_bytes(like->format, like->frames, like->height, like->width, bytes);
}

static void free_gate(gpointer gate) {
  cl_int state = CL_COMPLETE;
  clGetEventInfo(gate, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  if (state != CL_COMPLETE)
    clSetUserEventStatus(gate, CL_COMPLETE);
  clReleaseEvent(gate);
}

/* Holds up the queue's later work. A host that waited for that would wait for ever. */
static cl_event close_gate(cl_context context, cl_command_queue queue) {
  cl_event gate = keep(clCreateUserEvent(context, NULL), free_gate);
  CL(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  return gate;
}

/* First, whatever does not wait for the gate gets the time to go wrong. */
static void open_gate(cl_event gate) {
  g_usleep(50 * G_TIME_SPAN_MILLISECOND);
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void push(Rig *rig, const Array *like, cl_mem memory, gsize offset, cl_command_queue queue,
                 int *releases) {
  g_autoptr(GError) error = NULL;
  GstBuffer *buffer = gst_gpufft_buffer_new_cl(memory, offset, array_bytes(like), queue, releases,
                                               releases ? count_release : NULL, &error);
  fail_unless(buffer != NULL, "%s", error ? error->message : "");
  fail_unless_equals_int(rig_push_buffer(rig, like->caps, buffer), GST_FLOW_OK);
}

/* With its kernels compiled, which takes longer than a gate stays closed. */
static Rig *warm(Rig *rig, cl_context context, cl_command_queue queue, const Array *like) {
  push(rig, like, memory_for(context, like, 0), 0, queue, NULL);
  rig_pull(rig);
  return rig;
}

static guint64 transfers(Rig *rig, const char *element) {
  return rig_stat(rig, element, "uploads") + rig_stat(rig, element, "crossings");
}

static const struct {
  gsize offset, device;
  cl_command_queue_properties order;
} producers[] = {{.offset = 0}, {.offset = 4096},
                 {.offset = 4}, {.offset = 1},
                 {.device = 1}, {.order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}};

static void reads_after_a_held_producer_and_then_notifies(int row) {
  static int releases;
  releases = 0;
  cl_context context = new_context();
  cl_command_queue queue = queue_on(context, producers[row].device, producers[row].order);
  const Array *frame = some_frame();
  gsize offset = producers[row].offset;
  cl_mem source = memory_with(context, frame, 0), slot = memory_for(context, frame, offset);
  Rig *rig = warm(rig_new(DOUBLING " name=a ! " DOUBLING " name=b"), context, queue, frame);
  cl_event gate = close_gate(context, queue);
  copy(queue, slot, offset, source, 0, frame);
  push(rig, frame, slot, offset, queue, &releases);
  fail_unless_equals_int(g_atomic_int_get(&releases), 0);
  open_gate(gate);
  assert_same(rig_pull(rig), array_scaled(frame, 4, 0));
  assert_releases(&releases, 1);
  fail_unless_equals_uint64(transfers(rig, "a") + transfers(rig, "b"), 0);
  fail_unless_equals_uint64(rig_stat(rig, "a", "downloads"), 0);
}

static void a_transform_reads_at_an_offset_and_leaves_its_input(int row) {
  cl_context context = new_context();
  cl_command_queue queue = new_queue(context);
  const Array *frame = array_random("complex64", 1, 20, 24);
  cl_mem memory = memory_with(context, frame, 48);
  Rig *rig = rig_new("gpufft");
  push(rig, frame, memory, 48, queue, NULL);
  assert_close(rig_pull(rig), dft(frame, "xy"), SINGLE_TOLERANCE);
  assert_same(read_back(queue, memory, 48, frame), frame);
}

static const char *const elsewhere[] = {DOUBLING " device=0", DOUBLING " backend=cpu",
                                        DOUBLING " device=0,0",
                                        "identity ! " DOUBLING " backend=cpu"};

static void an_element_that_is_placed_copies(int row) {
  cl_context context = new_context();
  const Array *frame = some_frame();
  Rig *rig = rig_new("%s", elsewhere[row]);
  push(rig, frame, memory_with(context, frame, 64), 64, new_queue(context), NULL);
  assert_same(rig_pull(rig), array_scaled(frame, 2, 0));
}

static void set_backend_variable(gpointer name) {
  g_setenv("GST_GPUFFT_BACKEND", name, TRUE);
}

static void auto_follows_the_first_buffer(int row) {
  cl_context context = new_context();
  cl_command_queue queue = new_queue(context);
  const Array *frame = some_frame();
  keep("opencl", set_backend_variable);
  set_backend_variable("auto");
  Rig *rig = rig_new(DOUBLING);
  push(rig, frame, memory_with(context, frame, 0), 0, queue, NULL);
  GstSample *sample = rig_pull_sample(rig, "out");
  fail_unless(gst_gpufft_buffer_get_device(gst_sample_get_buffer(sample)) ==
              gst_gpufft_find_cl_device(queue, NULL));
  fail_unless_equals_uint64(transfers(rig, NULL), 0);
}

static const char *const borrowers[] = {DOUBLING, DOUBLING " device=0"};

/* The frame is wrapped with an idle queue, so only the order of the lent one makes it right. */
static void kernels_run_on_the_lent_queue(int row) {
  cl_context context = new_context();
  cl_command_queue lent = new_queue(context), idle = new_queue(context);
  const Array *frame = some_frame();
  cl_mem source = memory_with(context, frame, 0), slot = memory_for(context, frame, 0);
  Rig *rig = rig_new("%s", borrowers[row]);
  gst_gpufft_set_stream(rig_pipeline(rig), gst_gpufft_find_cl_device(lent, NULL), lent);
  warm(rig, context, idle, frame);
  cl_event gate = close_gate(context, lent);
  copy(lent, slot, 0, source, 0, frame);
  push(rig, frame, slot, 0, idle, NULL);
  open_gate(gate);
  assert_same(rig_pull(rig), array_scaled(frame, 2, 0));
  fail_unless_equals_uint64(transfers(rig, NULL), 0);
}

static const char *const unfit_queues[] = {"no default stream", "out of order"};

static void an_unfit_queue_is_an_error_at_the_start(int row) {
  cl_context context = new_context();
  cl_command_queue queue =
      row ? queue_on(context, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) : NULL;
  Rig *rig = rig_new(DOUBLING);
  gst_gpufft_set_stream(rig_pipeline(rig), default_device(), queue);
  fail_if(rig_start(rig));
  assert_one_message(rig, GST_MESSAGE_ERROR, unfit_queues[row]);
}

static GstPadProbeReturn steal_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer slot) {
  gst_buffer_replace(slot, info->data);
  return GST_PAD_PROBE_DROP;
}

static const gboolean as_tensor[] = {FALSE, TRUE};

/* The result is taken before it is made, and given up before it is read. More frames follow. */
static void a_result_is_ordered_with_its_consumer(int row) {
  static GstBuffer *last;
  cl_context context = new_context();
  cl_command_queue producer = new_queue(context), consumer = new_queue(context);
  const Array *frame = some_frame();
  cl_mem zeros = memory_for(context, frame, 0), early = memory_for(context, frame, 0),
         late = memory_for(context, frame, 0);
  Rig *rig = warm(rig_new(DOUBLING), context, producer, frame);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(rig_element(rig, NULL), "src");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, steal_buffer, (gpointer)&last, NULL);
  cl_event made = close_gate(context, producer);
  push(rig, frame, memory_with(context, frame, 0), 0, producer, NULL);

  GstSample *sample = gst_sample_new(last, frame->caps, NULL, NULL);
  gsize offset = 0;
  struct DLManagedTensor *tensor =
      as_tensor[row] ? gst_gpufft_sample_to_dlpack(sample, GST_GPUFFT_TENSOR_OPENCL, consumer, NULL)
                     : NULL;
  cl_mem result =
      tensor ? tensor->dl_tensor.data : gst_gpufft_buffer_get_cl_mem(last, consumer, &offset, NULL);
  gst_sample_unref(sample);
  gst_clear_buffer(&last);
  copy(consumer, early, 0, result, offset, frame);
  cl_event read = close_gate(context, consumer);
  copy(consumer, late, 0, result, offset, frame);
  CL(clFlush(consumer));
  if (tensor)
    tensor->deleter(tensor);
  else
    clReleaseMemObject(result);
  open_gate(made);
  for (int i = 0; i < 8; i++)
    push(rig, frame, zeros, 0, producer, NULL);
  open_gate(read);
  gst_clear_buffer(&last);
  assert_same(read_back(consumer, early, 0, frame), array_scaled(frame, 2, 0));
  assert_same(read_back(consumer, late, 0, frame), array_scaled(frame, 2, 0));
}

static const char *const makers[] = {DOUBLING, DOUBLING " backend=cpu"};

static void a_result_from_elsewhere_is_copied_to_the_queues_context(int row) {
  cl_command_queue queue = new_queue(new_context());
  const Array *frame = some_frame();
  Rig *rig = rig_new("%s", makers[row]);
  rig_push(rig, frame);
  gsize offset = 1;
  cl_mem result =
      keep(gst_gpufft_buffer_get_cl_mem(gst_sample_get_buffer(rig_pull_sample(rig, "out")), queue,
                                        &offset, NULL),
           release_memory);
  rig_destroy(rig);
  assert_same(read_back(queue, result, offset, frame), array_scaled(frame, 2, 0));
}

static void a_tensor_is_a_cl_mem_only_where_that_is_asked_for(int row) {
  static int64_t shape[] = {20, 24};
  static struct DLManagedTensor in;
  cl_context context = new_context();
  cl_command_queue queue = new_queue(context);
  const Array *frame = some_frame();
  cl_mem memory = memory_with(context, frame, 32);
  in = (struct DLManagedTensor){
      {memory, {kDLOpenCL, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 32}, NULL, NULL};
  GstSample *sample = keep_mini_object(gst_gpufft_sample_from_dlpack(&in, queue, NULL));

  struct DLManagedTensor *out =
      gst_gpufft_sample_to_dlpack(sample, GST_GPUFFT_TENSOR_OPENCL, queue, NULL);
  keep(out, (GDestroyNotify)out->deleter);
  fail_unless(out->dl_tensor.device.device_type == kDLOpenCL);
  fail_unless(out->dl_tensor.data == memory && out->dl_tensor.byte_offset == 32);
  fail_if(gst_gpufft_sample_to_dlpack(sample, GST_GPUFFT_TENSOR_OPENCL, NULL, NULL));

  out = gst_gpufft_sample_to_dlpack(sample, GST_GPUFFT_TENSOR_DEFAULT, NULL, NULL);
  keep(out, (GDestroyNotify)out->deleter);
  fail_unless(out->dl_tensor.device.device_type == kDLCPU);
  assert_same(array_from_bytes("float32", 1, 20, 24, out->dl_tensor.data), frame);
}

static void assert_refused(cl_mem memory, gsize offset, cl_command_queue queue, const char *part) {
  g_autoptr(GError) error = NULL;
  fail_if(gst_gpufft_buffer_new_cl(memory, offset, 64, queue, NULL, (gpointer)abort, &error));
  fail_unless(g_error_matches(error, GST_GPUFFT_ERROR, GST_GPUFFT_ERROR_INPUT));
  assert_contains(error->message, part);
}

static void unfit_memory_is_named(int row) {
  cl_context context = new_context();
  cl_command_queue queue = new_queue(context);
  cl_mem good = keep(clCreateBuffer(context, CL_MEM_READ_ONLY, 64, NULL, NULL), release_memory);
  gst_buffer_unref(gst_gpufft_buffer_new_cl(good, 0, 64, queue, NULL, NULL, NULL));
  assert_refused(good, 1, queue, "has 64 bytes, too few for 64 bytes at the offset 1");
  assert_refused(good, G_MAXSIZE - 8, queue, "too few");
  assert_refused(good, 0, NULL, "no default stream");
  assert_refused(good, 0, new_queue(new_context()), "different contexts");
  assert_refused(NULL, 0, queue, "is no cl_mem");
  assert_refused(keep(clCreateBuffer(context, CL_MEM_WRITE_ONLY, 64, NULL, NULL), release_memory),
                 0, queue, "CL_MEM_WRITE_ONLY");
  cl_mem image = clCreateImage(
      context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT},
      &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8},
      NULL, NULL);
  if (image)
    assert_refused(keep(image, release_memory), 0, queue, "an image");
  fail_if(gst_gpufft_buffer_new_device(good, 64, NULL, NULL, NULL, NULL));
}

static cl_uint references(cl_context context) {
  cl_uint count = 0;
  CL(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
  return count;
}

static void use_once(cl_context context, const Array *frame) {
  guint mark = keep_mark();
  Rig *rig = rig_new(DOUBLING);
  push(rig, frame, memory_with(context, frame, 0), 0, new_queue(context), NULL);
  assert_same(rig_pull(rig), array_scaled(frame, 2, 0));
  release_since(mark);
}

static void meet_contexts(int count) {
  for (int i = 0; i < count; i++) {
    guint mark = keep_mark();
    fail_unless(gst_gpufft_find_cl_device(new_queue(new_context()), NULL) != NULL);
    release_since(mark);
  }
}

static void contexts_are_let_go_unless_they_are_in_use(int row) {
  cl_context idle = new_context(), busy = new_context();
  cl_uint alone = references(idle);
  const Array *frame = some_frame();
  cl_command_queue queue = new_queue(busy);
  Rig *rig = warm(rig_new(DOUBLING), busy, queue, frame);
  use_once(idle, frame);
  meet_contexts(5); /* each takes a GPU's driver up to a second */
  for (int tries = 0; tries < 10000 && references(idle) != alone; tries++)
    g_usleep(G_TIME_SPAN_MILLISECOND);
  fail_unless_equals_int(references(idle), alone);
  use_once(idle, frame);
  rig_push(rig, frame);
  assert_same(rig_pull(rig), array_scaled(frame, 2, 0));
}

TEST_MAIN(CASES(reads_after_a_held_producer_and_then_notifies, producers),
          CASE(a_transform_reads_at_an_offset_and_leaves_its_input),
          CASES(an_element_that_is_placed_copies, elsewhere), CASE(auto_follows_the_first_buffer),
          CASES(kernels_run_on_the_lent_queue, borrowers),
          CASES(an_unfit_queue_is_an_error_at_the_start, unfit_queues),
          CASES(a_result_is_ordered_with_its_consumer, as_tensor),
          CASES(a_result_from_elsewhere_is_copied_to_the_queues_context, makers),
          CASE(a_tensor_is_a_cl_mem_only_where_that_is_asked_for), CASE(unfit_memory_is_named),
          CASE(contexts_are_let_go_unless_they_are_in_use))
