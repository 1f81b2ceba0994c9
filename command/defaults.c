#include "command/defaults.h"

#include "command/histogram-range.h"
#include "command/inputs.h"
#include "command/outputs.h"
#include "command/recipes.h"
#include "command/tell.h"
#include "core/format.h"
#include "gst/gpufft/acquisition-meta.h"

#include <math.h>

/* Its top two bits tell the gain, and would pass for a huge signal. */
static gboolean is_raw_jungfrau(const Glimpse *input) {
  const GfAcquisition *run =
      input->sample ? gf_buffer_get_acquisition(gst_sample_get_buffer(input->sample)) : NULL;
  const GfField *detector = run ? gf_acquisition_find(run, GF_DETECTOR "description") : NULL;
  return detector && g_strcmp0(detector->text, "Jungfrau") == 0 && input->frame.format == GF_UINT16;
}

void defaults_of_input(Chain *chain, const Glimpse *input) {
  const gint64 pixels_a_buffer = 1 << 21, most_frames = 256;
  Stage *source = chain_find(chain, "input"), *correct = chain_find(chain, "correct");
  if (is_raw_jungfrau(input) && (stage_has(correct, "dark") || stage_has(correct, "gain") ||
                                 stage_has(correct, "pedestal-frames")))
    stage_default(correct, "encoding=jungfrau");
  /* A buffer is flagged as a whole for one incomplete frame. */
  if (!chain->recipe->batches || chain->is_watched || input->count < 2 ||
      input->frame.kind != GF_RECORD_FRAME || stage_has(source, "frames-per-buffer") ||
      stage_has(source, "incomplete"))
    return;
  gint64 frames = pixels_a_buffer / ((gint64)input->frame.width * input->frame.height);
  if (frames > 1)
    stage_set_value(source, "frames-per-buffer", (int)MIN(frames, MIN(most_frames, input->count)));
}

static gboolean needs_several_frames(const Chain *chain) {
  return chain->recipe->sums || chain->recipe->for_one_picture.factory ||
         stage_has(chain_find(chain, "correct"), "pedestal-frames") ||
         stage_has(chain_find(chain, "retrieve"), "distances") ||
         stage_has(chain_find(chain, "focus"), "focus-interval");
}

void defaults_of_outputs(Chain *chain, const Glimpse *input) {
  const Request *request = chain->request;
  Stage *source = chain_find(chain, "input");
  guint pictures = outputs_count(request, OUTPUT_PICTURE);
  gboolean is_one_of_many = input->count != 1 && stage_number(source, "num-buffers") != 1;
  if (pictures > 0 && is_one_of_many && !chain->recipe->sums &&
      !chain->recipe->for_one_picture.factory && !request->quiet)
    tell(stderr, "gpufft: note: A picture shows the first frame. For all, put %%04d in its name");
  gboolean wants_only_first = pictures == g_strv_length(request->outputs) && !chain->is_watched &&
                              !needs_several_frames(chain);
  if (wants_only_first && is_one_of_many && !g_str_equal(source->step.factory, "filesrc"))
    stage_default(source, inputs_is_stack(chain) ? "count=1" : "num-buffers=1");
  if (chain->branches->len == 0)
    branch_add(chain_add_branch(chain, NULL), (Step){"output", .factory = "fakesink"});
}

/* The search itself stops where the frame can no longer resolve anything. */
void default_to_any_distance(Stage *focus) {
  gboolean has_min = stage_has(focus, "focus-min"), has_max = stage_has(focus, "focus-max");
  if (!has_min && (!has_max || stage_number(focus, "focus-max") <= 0))
    stage_default(focus, "focus-min=-1");
  if (!has_max && (!has_min || stage_number(focus, "focus-min") >= 0))
    stage_default(focus, "focus-max=1");
}

static void default_to_search(Stage *focus, const char *autofocus) {
  gboolean may_search = !stage_is(focus, "method", "paganin") &&
                        !stage_is(focus, "method", "single-fft") &&
                        !stage_has(focus, "transfer-function");
  if (may_search && !stage_has(focus, "distance"))
    stage_default(focus, autofocus);
  if (!stage_is(focus, "autofocus", "off"))
    default_to_any_distance(focus);
}

gboolean defaults_of_focus(Chain *chain, const Glimpse *input, GError **error) {
  Stage *focus = chain_find(chain, "focus"), *correct = chain_find(chain, "correct");
  gboolean is_hologram = !gf_format_is_complex(input->frame.format);
  if (stage_is(focus, "method", "paganin")) {
    stage_default(focus, "output=phase");
    return TRUE;
  }
  if (is_hologram && stage_is(focus, "method", "single-fft")) {
    /* The frame's mean would outshine the object. */
    stage_default(correct, "background=subtract");
    correct->is_used = TRUE;
  } else if (is_hologram && !stage_has(focus, "transfer-function") &&
             !stage_is(correct, "background", "subtract") &&
             !stage_is(correct, "background", "plane") &&
             !stage_is(correct, "background", "quadratic")) {
    stage_default(focus, "input=intensity");
  }
  stage_default(focus, "output=amplitude");
  default_to_search(focus, "autofocus=amplitude");
  return TRUE;
}

static gboolean find_distance(Chain *chain, Stage *retrieve, GError **error) {
  static const char *const optics[] = {"wavelength",      "energy",  "refractive-index",
                                       "source-distance", "backend", "device"};
  g_autoptr(Chain) survey = survey_new(chain, "retrieve");
  Stage *focus =
      stage_new((Step){"focus", "gpufresnel", .defaults = "input=intensity output=amplitude"});
  g_ptr_array_add(survey->trunk, focus);
  for (gsize i = 0; i < G_N_ELEMENTS(optics); i++)
    stage_take_over(focus, retrieve, optics[i]);
  default_to_search(focus, "autofocus=amplitude");
  if (!chain->request->quiet)
    tell(stderr, "gpufft: note: Searching for the distance. Set it to save this time");
  g_autoptr(GfRunner) runner = survey_start(survey, error);
  g_autoptr(GstSample) sharp = runner ? survey_pull_first(runner, error) : NULL;
  if (!sharp)
    return FALSE;
  double distance = fabs(stage_number(focus, "distance"));
  if (distance == 0 || !isfinite(distance) || distance >= 1)
    return gf_fail(error, GF_ERROR_INPUT, "The first frame has no focus to be found. Set distance");
  stage_set_value(retrieve, "distance", distance);
  gst_structure_set(chain->found, "distance", G_TYPE_DOUBLE, distance, NULL);
  return TRUE;
}

gboolean defaults_of_retrieve(Chain *chain, const Glimpse *input, GError **error) {
  Stage *retrieve = chain_find(chain, "retrieve");
  gboolean is_clear = stage_has(retrieve, "delta-beta") || stage_is(retrieve, "object", "phase") ||
                      stage_is(retrieve, "method", "ctf");
  stage_default(retrieve, is_clear ? "output=phase" : "output=amplitude");
  /* So that the distance that `focus` prints serves here too. */
  if (stage_has(retrieve, "distance"))
    stage_set_value(retrieve, "distance", fabs(stage_number(retrieve, "distance")));
  gboolean is_known = stage_has(retrieve, "distance") || stage_has(retrieve, "distances") ||
                      input->frame.beam.distance != 0;
  return is_known || chain->is_live || find_distance(chain, retrieve, error);
}

gboolean defaults_of_phase(Chain *chain, const Glimpse *input, GError **error) {
  Stage *focus = chain_find(chain, "focus"), *level = chain_find(chain, "level");
  const Stage *unwrap = chain_find(chain, "unwrap");
  gboolean is_unwrapped =
      stage_is(unwrap, "part", "unwrapped-phase") || stage_is(unwrap, "part", "optical-path");
  if (focus->is_used)
    default_to_search(focus, is_unwrapped ? "autofocus=phase" : "autofocus=amplitude");
  if (is_unwrapped) {
    stage_default(level, "background=plane");
    level->is_used = TRUE;
  }
  return TRUE;
}

gboolean defaults_of_doppler(Chain *chain, const Glimpse *input, GError **error) {
  Stage *focus = chain_find(chain, "focus"), *window = chain_find(chain, "window");
  int frames = (int)stage_number(window, "frames");
  if (focus->is_used)
    default_to_search(focus, "autofocus=amplitude");
  if (!stage_has(window, "hop"))
    stage_set_value(window, "hop", MAX(frames / 2, 1));
  return input->count == 0 || input->count >= frames ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "A window has frames=%d, but the input has only %" G_GINT64_FORMAT, frames,
                 input->count);
}

gboolean defaults_of_histogram(Chain *chain, const Glimpse *input, GError **error) {
  const Stage *histogram = chain_find(chain, "histogram");
  return (stage_has(histogram, "min") && stage_has(histogram, "max")) || chain->is_live ||
         histogram_choose_range(chain, input, error);
}

gboolean defaults_of_clusters(Chain *chain, const Glimpse *input, GError **error) {
  Stage *clusters = chain_find(chain, "clusters");
  guint lists = outputs_count(chain->request, OUTPUT_DATA);
  gboolean is_drawn = chain->is_watched || lists < g_strv_length(chain->request->outputs);
  if (lists > 0)
    stage_default(clusters, "output=list");
  return !is_drawn || !stage_is(clusters, "output", "list") ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "A list of clusters cannot be drawn. Make the picture in a run of its own, or set "
                 "output=frames");
}
