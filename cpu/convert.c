#include "core/formulas/convert.h"
#include "cpu/lines.h"

#define PIECE 512

typedef struct {
  const GfConvertSpec *spec;
  const GfConvertParameters *parameters;
  const void *in; /* all the frames */
  gsize index;
  void *out;
} Frame;

static void gather(const Frame *frame, int left, int y, int count, GfComplex *piece) {
  const GfConvertSpec *spec = frame->spec;
  const GfLimit *limit = &frame->parameters->limit;
  if (spec->binning == 1 && spec->relayout.from == spec->relayout.to) {
    gsize row = frame->index * spec->shape.height + spec->roi.y + y;
    gsize first = row * spec->shape.width + spec->roi.x + left;
    load_data_line(spec->shape.format, frame->in, first, count, *limit, piece);
    return;
  }
  for (int i = 0; i < count; i++)
    piece[i] = gf_convert_gather(spec, limit, frame->in, frame->index, left + i, y);
}

VECTORISED static void rescale(GfRescaling by, GfComplex *piece, int count) {
  for (int i = 0; i < count; i++)
    put(&piece[i], gf_rescale(by, get(&piece[i])));
}

static void convert_row(gpointer data, int y, int worker) {
  const Frame *frame = data;
  int width = gf_convert_width(frame->spec);
  GfComplex piece[PIECE];
  for (int left = 0; left < width; left += PIECE) {
    int count = MIN(PIECE, width - left);
    gather(frame, left, y, count, piece);
    take_part(frame->spec->part, piece, count);
    rescale(gf_rescaling(frame->parameters), piece, count);
    store_line(frame->spec->output_format, frame->out, (gsize)y * width + left, count, piece);
  }
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const GfConvertSpec *spec = plan->spec;
  int width = gf_convert_width(spec), height = gf_convert_height(spec);
  gsize out_bytes = gf_format_size(spec->output_format) * width * height;
  for (int i = 0; i < job->frames; i++) {
    Frame frame = {spec, job->parameters, job->in, i, (char *)job->out + i * out_bytes};
    for_each_row(spec->roi.width, height, convert_row, &frame);
  }
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "pointwise";
  return TRUE;
}

const GfOperation GF_PRECISE(cpu_convert) = {make_plan, run, NULL};
