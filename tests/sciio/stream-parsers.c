/* The protocols' parsers, fed bytes and a made-up clock. */
#include "plugins/sciio/streams/parser.h"
#include "tests/support/support.h"

#define SECOND G_TIME_SPAN_SECOND

static void feed(GfParser *parser, int port, gint64 time, const void *data, gsize bytes,
                 gboolean has_more) {
  g_autoptr(GBytes) copy = g_bytes_new(data, bytes);
  parser->feed(parser, &(GfMessagePart){copy, port, has_more, time});
}

static GfParser *new_two_ports(void) {
  return keep(gf_sls_parser_new(2), (GDestroyNotify)gf_parser_free);
}

static void feed_tile(GfParser *parser, int port, int number, int index, gint64 time) {
  char header[200];
  int length = g_snprintf(header, sizeof header,
                          "{\"bitmode\":8,\"shape\":[4,1],\"detshape\":[1,2],\"row\":%d,"
                          "\"frameNumber\":%d,\"frameIndex\":%d}",
                          port, number, index);
  feed(parser, port, time, header, length, TRUE);
  feed(parser, port, time, "abcd", 4, FALSE);
}

static void feed_end(GfParser *parser, int port, gint64 time) {
  feed(parser, port, time, "{\"data\":0}", 10, FALSE);
}

/* Series in brackets, "?" after an incomplete frame, and "!" for a malformed message. */
static const char *take_events(GfParser *parser) {
  GString *told = g_string_new(NULL);
  while (!g_queue_is_empty(&parser->events)) {
    g_autoptr(GfEvent) event = g_queue_pop_head(&parser->events);
    if (event->kind == GF_EVENT_FRAME)
      g_string_append_printf(told, "%d%s ", (int)event->first, event->incomplete ? "?" : "");
    else if (event->kind != GF_EVENT_LULL)
      g_string_append(told, event->kind == GF_EVENT_START ? "["
                            : event->kind == GF_EVENT_END ? "]"
                                                          : "!");
  }
  return keep(g_string_free(told, FALSE), g_free);
}

static void slow_frames_wait_for_each_port_anew(int row) {
  GfParser *parser = new_two_ports();
  feed_tile(parser, 0, 1, 0, 0);
  parser->note_time(parser, SECOND);
  fail_unless_equals_string(take_events(parser), "");
  parser->note_time(parser, 3 * SECOND);
  fail_unless_equals_string(take_events(parser), "[1? ");
  feed_tile(parser, 0, 2, 1, 3600 * SECOND);
  feed_tile(parser, 1, 1, 0, 3601 * SECOND); /* too late */
  feed_tile(parser, 1, 2, 1, 3601 * SECOND);
  fail_unless_equals_string(take_events(parser), "2 ");
}

static void a_dead_port_holds_the_other_up_once(int row) {
  GfParser *parser = new_two_ports();
  int sent = 0;
  for (; !parser->is_ahead(parser, 0); sent++)
    feed_tile(parser, 0, 1 + sent, sent, 0);
  fail_unless(g_queue_is_empty(&parser->events));
  parser->note_time(parser, 3 * SECOND);
  for (int end = 3 * sent; sent < end; sent++) {
    fail_if(parser->is_ahead(parser, 0));
    feed_tile(parser, 0, 1 + sent, sent, 3 * SECOND);
  }
}

static void a_lost_end_does_not_mix_series(int row) {
  GfParser *parser = new_two_ports();
  for (int port = 0; port < 2; port++) {
    feed_tile(parser, port, 1, 0, 0);
    if (port == 0) {
      feed_tile(parser, port, 2, 1, 0);
      feed_end(parser, port, 0);
    }
    feed_tile(parser, port, 1, 0, 0);
    feed_tile(parser, port, 2, 1, 0);
    feed_end(parser, port, 0);
  }
  fail_unless_equals_string(take_events(parser), "[1 2? ][1 2 ]");
}

static void a_port_that_missed_a_series_joins_the_next(int row) {
  GfParser *parser = new_two_ports();
  feed_tile(parser, 0, 1, 0, 0);
  feed_end(parser, 0, 0);
  for (int port = 1; port >= 0; port--) {
    feed_tile(parser, port, 2, 0, 0);
    feed_end(parser, port, 0);
  }
  fail_unless_equals_string(take_events(parser), "[1? ][2 ]");
}

static void a_straggler_starts_no_series(int row) {
  GfParser *parser = new_two_ports();
  feed_tile(parser, 1, 1, 0, 0);
  feed_tile(parser, 0, 1, 0, 0);
  feed_tile(parser, 0, 2, 1, 0);
  feed_end(parser, 0, 0);
  parser->note_time(parser, 3 * SECOND);
  feed_tile(parser, 1, 2, 1, 4 * SECOND);
  feed_end(parser, 1, 4 * SECOND);
  parser->note_time(parser, GF_END_OF_TIME);
  fail_unless_equals_string(take_events(parser), "[1 2? ]");
}

static void a_port_that_ends_before_the_first_frame_is_off(int row) {
  GfParser *parser = new_two_ports();
  for (int series = 0; series < 2; series++) {
    feed_end(parser, 1, 0);
    feed_tile(parser, 0, 1, 0, 0);
    feed_end(parser, 0, 0);
  }
  fail_unless_equals_string(take_events(parser), "[1 ][1 ]");
  /* It is turned on again. */
  feed_tile(parser, 0, 1, 0, 0);
  fail_unless_equals_string(take_events(parser), "");
  feed_tile(parser, 1, 1, 0, 0);
  fail_unless_equals_string(take_events(parser), "[1 ");
}

static void a_port_that_ends_with_the_others_has_lost_its_frames(int row) {
  GfParser *parser = new_two_ports();
  for (gint64 time = 0; time < 20 * SECOND; time += 10 * SECOND) {
    feed_tile(parser, 0, 1, 0, time);
    for (int end = 0; end < 4; end++) /* the receiver may repeat them */
      feed_end(parser, end % 2, time);
    parser->note_time(parser, time + 3 * SECOND);
    fail_unless_equals_string(take_events(parser), "[1? ]");
  }
}

/* The mask of a legacy series of one pixel. */
static const GfPixelMask *mask_of_series(GfParser *parser, guint32 flags) {
  static const char *const parts[] = {
      "{\"htype\":\"dheader-1.0\",\"header_detail\":\"all\"}",
      "{\"nimages\":1}",
      "{\"htype\":\"dpixelmask-1.0\",\"shape\":[1,1],\"type\":\"uint32\"}",
      NULL,
      "{\"htype\":\"dimage-1.0\",\"frame\":0}",
      "{\"htype\":\"dimage_d-1.0\",\"shape\":[1,1],\"type\":\"uint8\",\"encoding\":\"<\"}",
      "A"};
  for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
    if (parts[i])
      feed(parser, 0, 0, parts[i], strlen(parts[i]), FALSE);
    else
      feed(parser, 0, 0, &flags, sizeof flags, FALSE);
  const GList *link = parser->events.tail;
  while (((const GfEvent *)link->data)->kind != GF_EVENT_FRAME)
    link = link->prev;
  return ((const GfEvent *)link->data)->mask;
}

static void an_equal_mask_is_the_very_same(int row) {
  GfParser *parser = keep(gf_dectris_legacy_parser_new(TRUE), (GDestroyNotify)gf_parser_free);
  const GfPixelMask *earlier = mask_of_series(parser, 4);
  fail_unless_equals_int(earlier->flags[0], 4);
  fail_unless(mask_of_series(parser, 0) == NULL);
  fail_unless(mask_of_series(parser, 4) == earlier);
  fail_unless_equals_int(mask_of_series(parser, 8)->flags[0], 8);
}

#define PART(text) {text, sizeof(text) - 1}
#define BSLZ4 "\0\0\0\0\0\0\0\x08\0\0\x20\0\0\0\0\x09\x80\1\2\3\4\5\6\7\x08"

/* A series of one frame in each protocol: V2, legacy and slsDetector. */
static const struct {
  const char *data;
  gsize bytes;
} samples[][8] = {
    {PART("\xa3\x64type\x65start\x61x\x9f\x20\xf9\x3c\0\xff\x61y\xa1\x61z\xc0\x61t"),
     PART("\xd9\xd9\xf7\xa3\x64type\x65image\x68image_id\0\x64\x64\x61ta\xa1\x61t\xd8\x28\x82"
          "\x82\2\4\xd8\x40\xd9\xdc\xb4\x83\x65\x62slz4\1\x58\x19" BSLZ4),
     PART("\xa1\x64type\x63\x65nd")},
    {PART("{\"htype\":\"dheader-1.0\",\"series\":1}"),
     PART("{\"ntrigger\":2,\"nimages\":3,\"x\":[1,2e-3,{\"y\":null}],\"z\":\"\\u00e9\"}"),
     PART("{\"htype\":\"dimage-1.0\",\"frame\":0}"),
     PART("{\"htype\":\"dimage_d-1.0\",\"shape\":[4,2],\"type\":\"uint8\",\"encoding\":\"bs8-lz4<"
          "\"}"),
     PART(BSLZ4), PART("{\"htype\":\"dseries_end-1.0\"}")},
    {PART("{\"bitmode\":8,\"shape\":[4,2],\"detshape\":[1,1],\"frameNumber\":0,\"progress\":1e-05,"
          "\"timestamp\":18446744073709551615,\"fname\":\"caf\xe9\"}\n"),
     PART("12345678"), PART("{\"data\":0}")}};

/* Every frame that a parser lets through must decode within its size, or be refused. */
static const char *parse_sample(int protocol, int damaged_part, gsize at, int value) {
  GfParser *parser = protocol == 0   ? gf_dectris_v2_parser_new(NULL, TRUE)
                     : protocol == 1 ? gf_dectris_legacy_parser_new(TRUE)
                                     : gf_sls_parser_new(1);
  for (int i = 0; samples[protocol][i].data; i++) {
    gsize bytes = samples[protocol][i].bytes;
    g_autofree guint8 *data = g_memdup2(samples[protocol][i].data, bytes);
    if (i == damaged_part && value >= 0)
      data[at] = value;
    feed(parser, 0, 0, data, i == damaged_part && value < 0 ? at : bytes, FALSE);
  }
  gf_parser_note_time(parser, GF_END_OF_TIME);
  for (GList *link = parser->events.head; link; link = link->next) {
    const GfEvent *event = link->data;
    if (event->kind != GF_EVENT_FRAME)
      continue;
    g_autofree guint8 *pixels = g_malloc(gf_frame_bytes(&event->info));
    gboolean decodes =
        gf_decode(&event->tiles[0].encoded, pixels, gf_frame_bytes(&event->info), NULL);
    fail_unless(decodes || damaged_part >= 0);
  }
  const char *told = take_events(parser);
  gf_parser_free(parser);
  return told;
}

static void any_damaged_byte_leaves_frames_within_a_series(int row) {
  fail_unless_equals_string(parse_sample(row, -1, 0, 0), "[0 ]");
  g_autoptr(GRegex) in_order =
      g_regex_new("^!*(\\[[0-9 !?]*\\]!*)*(\\[[0-9 !?]*)?$", G_REGEX_OPTIMIZE, 0, NULL);
  for (int part = 0; samples[row][part].data; part++)
    for (gsize at = 0; at < samples[row][part].bytes; at++)
      for (int value = -1; value < 256; value++) {
        const char *told = parse_sample(row, part, at, value);
        if (!g_regex_match(in_order, told, 0, NULL))
          fail("%d at byte %zu of part %d gives %s", value, at, part, told);
      }
}

TEST_MAIN(CASE(slow_frames_wait_for_each_port_anew), CASE(a_dead_port_holds_the_other_up_once),
          CASE(a_lost_end_does_not_mix_series), CASE(a_port_that_missed_a_series_joins_the_next),
          CASE(a_straggler_starts_no_series), CASE(a_port_that_ends_before_the_first_frame_is_off),
          CASE(a_port_that_ends_with_the_others_has_lost_its_frames),
          CASE(an_equal_mask_is_the_very_same),
          CASES(any_damaged_byte_leaves_frames_within_a_series, samples))
