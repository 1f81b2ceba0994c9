/* Replays a stack of frames on loopback, as a detector would send them. See docs/detectors.md.
 *
 *   simulated-detector --protocol sls --ports 2 --rate 100 frames.npy
 */
#include "detector.h"

#include <errno.h>
#include <gst/gst.h>
#include <locale.h>
#include <stdlib.h>
#include <zmq.h>

#define QUEUED_BYTES ((gsize)256 << 20)

typedef struct {
  const Protocol *protocol;
  int port, series;
  const char *location;
} Plan;

G_NORETURN G_GNUC_PRINTF(1, 2) static void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_printerr("simulated-detector: %s\n", text);
  g_free(text);
  exit(EXIT_FAILURE);
}

void send_part(void *socket, const void *data, gsize bytes, gboolean has_more) {
  while (zmq_send(socket, data, bytes, has_more ? ZMQ_SNDMORE : 0) < 0)
    if (errno != EINTR)
      fail("Cannot send: %s", zmq_strerror(errno));
}

void send_json(void *socket, gboolean has_more, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, arguments), "'", '"');
  va_end(arguments);
  send_part(socket, text, strlen(text), has_more);
}

static const Protocol *protocol_named(const char *name) {
  static const Protocol *const protocols[] = {&dectris_v2, &dectris_legacy, &sls};
  for (gsize i = 0; i < G_N_ELEMENTS(protocols); i++)
    if (g_str_equal(name, protocols[i]->name))
      return protocols[i];
  fail("--protocol %s is not v2, legacy or sls", name);
}

static Encoding encoding_named(const char *name) {
  static const char *const names[] = {"bslz4", "lz4", "none"};
  for (Encoding encoding = 0; encoding < G_N_ELEMENTS(names); encoding++)
    if (g_str_equal(name, names[encoding]))
      return encoding;
  fail("--encoding %s is not bslz4, lz4 or none", name);
}

static void read_options(int argc, char **argv, Plan *plan, Detector *detector) {
  g_autofree char *protocol = NULL, *encoding = NULL;
  const GOptionEntry options[] = {
      {"protocol", 0, 0, G_OPTION_ARG_STRING, (gpointer)&protocol, "v2 (default), legacy or sls",
       "NAME"},
      {"port", 0, 0, G_OPTION_ARG_INT, &plan->port, "The first port (the protocol's own)", "N"},
      {"ports", 0, 0, G_OPTION_ARG_INT, &detector->ports, "Ports to a frame, for sls (1)", "N"},
      {"encoding", 0, 0, G_OPTION_ARG_STRING, (gpointer)&encoding,
       "bslz4 (default), lz4 or none, for v2 and legacy", "NAME"},
      {"rate", 0, 0, G_OPTION_ARG_DOUBLE, &detector->rate,
       "Frames a second (10); 0: as fast as they are taken", "HZ"},
      {"frames", 0, 0, G_OPTION_ARG_INT64, &detector->frames,
       "Frames in a series, repeating the stack (as many as it has)", "N"},
      {"series", 0, 0, G_OPTION_ARG_INT, &plan->series, "How many series (1); 0: no end", "N"},
      {NULL}};
  g_autoptr(GOptionContext) context = g_option_context_new("FILE");
  g_option_context_set_summary(context, "Replays anything that stacksrc reads, on 127.0.0.1.");
  g_option_context_add_main_entries(context, options, NULL);
  g_autoptr(GError) error = NULL;
  if (!g_option_context_parse(context, &argc, &argv, &error))
    fail("%s", error->message);
  if (argc != 2)
    fail("Name one file of frames. See --help");
  plan->location = argv[1];
  plan->protocol = protocol_named(protocol ? protocol : "v2");
  detector->encoding = encoding_named(encoding ? encoding : "bslz4");
  if (plan->port == 0)
    plan->port = plan->protocol->usual_port;
  if (detector->ports < 1 || detector->ports > (plan->protocol->publishes ? MOST_PORTS : 1))
    fail("--ports %d: sls has 1 to %d, and the other protocols 1", detector->ports, MOST_PORTS);
  if (plan->port < 0 || plan->port > G_MAXUINT16 + 1 - detector->ports)
    fail("--port %d: ports go from 1 to %d", plan->port, G_MAXUINT16);
  if (!(detector->rate >= 0) || detector->frames < 0 || plan->series < 0)
    fail("--rate, --frames and --series must be 0 or more");
}

G_NORETURN static void fail_as(GstElement *pipeline) {
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_SECOND, GST_MESSAGE_ERROR);
  GError *error = NULL;
  if (message)
    gst_message_parse_error(message, &error, NULL);
  fail("%s", error ? error->message : "The file gives no frames");
}

static GstSample *pull(GstElement *pipeline, const char *signal) {
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  GstSample *sample = NULL;
  g_signal_emit_by_name(sink, signal, &sample);
  if (!sample)
    fail_as(pipeline);
  return sample;
}

static void read_caps(GstCaps *caps, const Plan *plan, Detector *detector) {
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  const char *format = g_intern_string(gst_structure_get_string(fields, "format"));
  gboolean is_unsigned = g_str_has_prefix(format, "uint");
  if (!is_unsigned && (plan->protocol->publishes || !g_str_equal(format, "float32")))
    fail("%s holds %s, which %s cannot carry. Convert it with: gst-launch-1.0 stacksrc "
         "location=FILE ! gpuconvert format=uint16 ! stacksink location=frames.npy",
         plan->location, format, plan->protocol->name);
  detector->format = format;
  detector->sample_bytes = (int)g_ascii_strtoll(strpbrk(format, G_CSET_DIGITS), NULL, 10) / 8;
  gst_structure_get_int(fields, "width", &detector->width);
  gst_structure_get_int(fields, "height", &detector->height);
  if (detector->height % detector->ports)
    fail("--ports %d does not divide the frames' %d rows", detector->ports, detector->height);
}

static GstElement *open_stack(const Plan *plan, Detector *detector) {
  g_autoptr(GError) error = NULL;
  GstElement *pipeline =
      gst_parse_launch("stacksrc name=source ! appsink name=sink sync=false max-buffers=2", &error);
  if (error)
    fail("%s. Set GST_PLUGIN_PATH to the folder of the plugins", error->message);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_object_set(source, "location", plan->location, NULL);
  if (gst_element_set_state(pipeline, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE)
    fail_as(pipeline);
  g_autoptr(GstSample) first = pull(pipeline, "pull-preroll");
  read_caps(gst_sample_get_caps(first), plan, detector);
  if (detector->frames == 0)
    gst_element_query_duration(source, GST_FORMAT_DEFAULT, &detector->frames);
  g_object_set(source, "loop", TRUE, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  return pipeline;
}

static void listen_on_loopback(void *context, const Plan *plan, Detector *detector) {
  gboolean publishes = plan->protocol->publishes;
  int queued = (int)CLAMP(QUEUED_BYTES / frame_bytes(detector), 4, 1000);
  int never_drops = detector->rate == 0;
  for (int i = 0; i < detector->ports; i++) {
    /* XPUB is PUB that tells of its subscribers. */
    void *socket = detector->sockets[i] = zmq_socket(context, publishes ? ZMQ_XPUB : ZMQ_PUSH);
    zmq_setsockopt(socket, ZMQ_SNDHWM, &queued, sizeof queued);
    if (publishes)
      zmq_setsockopt(socket, ZMQ_XPUB_NODROP, &never_drops, sizeof never_drops);
    g_autofree char *url = g_strdup_printf("tcp://127.0.0.1:%d", plan->port + i);
    if (zmq_bind(socket, url) != 0)
      fail("Cannot listen on %s: %s. Choose another --port", url, zmq_strerror(errno));
  }
  g_print("Waiting for a client on 127.0.0.1, port %d\n", plan->port);
  for (int i = 0; i < detector->ports; i++) {
    zmq_pollitem_t client = {detector->sockets[i], 0, publishes ? ZMQ_POLLIN : ZMQ_POLLOUT, 0};
    zmq_poll(&client, 1, -1);
  }
}

static void send_series(GstElement *stack, const Protocol *protocol, const Detector *detector) {
  if (protocol->start_series)
    protocol->start_series(detector);
  gint64 start = g_get_monotonic_time();
  for (gint64 index = 0; index < detector->frames; index++) {
    g_autoptr(GstSample) sample = pull(stack, "pull-sample");
    double due = detector->rate > 0 ? (double)(index + 1) / detector->rate * G_USEC_PER_SEC : 0;
    double early = due - (double)(g_get_monotonic_time() - start);
    if (early > 0)
      g_usleep((gulong)early);
    GstMapInfo map;
    if (!gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ))
      fail("Cannot read a frame");
    protocol->send_frame(detector, index, map.data);
    gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  }
  protocol->end_series(detector);
  g_print("Sent series %d: %" G_GINT64_FORMAT " frames of %dx%d %s\n", detector->series,
          detector->frames, detector->width, detector->height, detector->format);
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  /* File names follow the user's locale, and JSON's numbers do not. */
  (void)setlocale(LC_ALL, "");
  (void)setlocale(LC_NUMERIC, "C");
  Plan plan = {.series = 1};
  Detector detector = {.ports = 1, .rate = 10};
  read_options(argc, argv, &plan, &detector);
  g_autoptr(GstElement) stack = open_stack(&plan, &detector);
  void *context = zmq_ctx_new();
  listen_on_loopback(context, &plan, &detector);
  for (detector.series = 1; !plan.series || detector.series <= plan.series; detector.series++)
    send_series(stack, plan.protocol, &detector);

  gst_element_set_state(stack, GST_STATE_NULL);
  for (int i = 0; i < detector.ports; i++)
    zmq_close(detector.sockets[i]);
  zmq_ctx_term(context); /* waits until all is sent */
  return EXIT_SUCCESS;
}
