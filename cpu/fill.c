#include "core/operations/fill.h"

#include "cpu/lines.h"

#define PIECE 512

typedef struct {
  const GfShape *shape;
  GfLimit limit;
  const char *in; /* one frame, like `out` */
  char *out;
  GfDataSum *row_sums;
  int gaps, has_wide_gap; /* atomic */
  GfComplex mean;
} Frame;

static void count_in_row(gpointer data, int y, int worker) {
  Frame *frame = data;
  int width = frame->shape->width;
  int gaps = count_gaps(frame->shape->format, frame->in, (gsize)y * width, width, frame->limit);
  if (gaps > 0)
    g_atomic_int_add(&frame->gaps, gaps);
}

static void sum_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  int width = frame->shape->width;
  GfDataSum sum = {0, 0, 0};
  GfComplex piece[PIECE];
  for (int left = 0; left < width; left += PIECE) {
    int count = MIN(PIECE, width - left);
    load_data_line(frame->shape->format, frame->in, (gsize)y * width + left, count, frame->limit,
                   piece);
    for (int i = 0; i < count; i++)
      sum = gf_data_sum_add(sum, piece[i], !gf_is_gap(piece[i]));
  }
  frame->row_sums[y] = sum;
}

static void fill_row(gpointer data, int y, int worker) {
  Frame *frame = data;
  const GfShape *shape = frame->shape;
  GfComplex piece[PIECE];
  for (int left = 0; left < shape->width; left += PIECE) {
    int count = MIN(PIECE, shape->width - left);
    unsigned first = (unsigned)y * shape->width + left;
    load_data_line(shape->format, frame->in, first, count, frame->limit, piece);
    int gaps = count_gaps(shape->format, frame->in, first, count, frame->limit);
    for (int i = 0; gaps > 0; i++) {
      if (!gf_is_gap(piece[i]))
        continue;
      gaps--;
      piece[i] = gf_mean_round_gap(shape, frame->in, first + i, &frame->limit);
      if (gf_is_gap(piece[i])) {
        piece[i] = frame->mean;
        g_atomic_int_set(&frame->has_wide_gap, TRUE);
      }
    }
    store_line(gf_filled_format(shape), frame->out, first, count, piece);
  }
}

/* Most gaps are single pixels, so the frame's mean is taken only once a gap has needed it. */
static void fill_frame(Frame *frame) {
  const GfShape *shape = frame->shape;
  for_each_row(shape->width, shape->height, fill_row, frame);
  if (!frame->has_wide_gap)
    return;
  for_each_row(shape->width, shape->height, sum_row, frame);
  GfDataSum all = {0, 0, 0};
  for (int y = 0; y < shape->height; y++)
    all = gf_data_sum_join(all, frame->row_sums[y]);
  frame->mean = gf_data_mean(all);
  for_each_row(shape->width, shape->height, fill_row, frame);
}

static Frame frame_of(const GfShape *shape, const GfJob *job, int index) {
  return (Frame){.shape = shape,
                 .limit = job->gaps.limit,
                 .in = (const char *)job->in + index * gf_shape_frame_bytes(shape),
                 .out = (char *)job->out + index * gf_filled_frame_bytes(shape),
                 .row_sums = job->work};
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfShape *shape = plan->spec;
  GfGapCounts *counts = job->gaps.counts;
  guint64 gaps_before = counts->gaps;
  for (int i = 0; i < job->frames; i++) {
    Frame frame = frame_of(shape, job, i);
    for_each_row(shape->width, shape->height, count_in_row, &frame);
    counts->gaps += frame.gaps;
    counts->filled += (gsize)frame.gaps < gf_shape_pixels(shape) ? frame.gaps : 0;
  }
  if (counts->gaps == gaps_before && ((const GfFillParameters *)job->parameters)->only_if_gaps)
    return TRUE;
  for (int i = 0; i < job->frames; i++) {
    Frame frame = frame_of(shape, job, i);
    fill_frame(&frame);
  }
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->work_bytes = ((const GfShape *)plan->spec)->height * sizeof(GfDataSum);
  return TRUE;
}

const GfOperation GF_PRECISE(cpu_fill) = {make_plan, run, NULL};
