#include "command/survey.h"

#include "command/linking.h"
#include "gst/gpufft/caps.h"

Chain *survey_new(const Chain *chain, const char *before) {
  Chain *survey = chain_new_empty(chain->recipe, chain->request);
  const Stage *end = chain_find(chain, before);
  for (guint i = 0; i < chain->trunk->len && chain->trunk->pdata[i] != end; i++)
    g_ptr_array_add(survey->trunk, stage_copy(chain->trunk->pdata[i]));
  Stage *input = survey->trunk->pdata[0];
  if (stage_has(input, "loop"))
    stage_set_value(input, "loop", FALSE);
  return survey;
}

GfRunner *survey_start(Chain *survey, GError **error) {
  g_autoptr(GfRunner) runner =
      chain_link(survey, error) ? gf_runner_new_for(survey->pipeline, 1, error) : NULL;
  return runner && gf_runner_start(runner, error) ? g_steal_pointer(&runner) : NULL;
}

GstSample *survey_pull(GfRunner *runner, GError **error) {
  while (!gf_runner_wait(runner, gf_runner_can_answer_pull, G_TIME_SPAN_SECOND))
    continue;
  g_autofree GfOutput *output = gf_runner_pop(runner, &runner->outputs);
  if (output)
    return output->sample;
  gf_runner_check(runner, error);
  return NULL;
}

GstSample *survey_pull_first(GfRunner *runner, GError **error) {
  g_autoptr(GError) failure = NULL;
  GstSample *sample = survey_pull(runner, &failure);
  if (failure)
    g_propagate_error(error, g_steal_pointer(&failure));
  else if (!sample)
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT, "The input gave no frame");
  return sample;
}

gboolean survey_glimpse(const Chain *chain, Glimpse *glimpse, GError **error) {
  *glimpse = (Glimpse){0};
  g_autoptr(Chain) survey = survey_new(chain, "correct");
  Stage *input = survey->trunk->pdata[0];
  stage_set_value(input, "frames-per-buffer", 1);
  if (!g_str_equal(input->step.factory, "filesrc"))
    stage_set_value(input, "num-buffers", 1);
  g_autoptr(GfRunner) runner = survey_start(survey, error);
  glimpse->sample = runner ? survey_pull_first(runner, error) : NULL;
  GfInputInfo info;
  if (!glimpse->sample ||
      !gf_input_info_from_caps(&info, gst_sample_get_caps(glimpse->sample), error))
    return FALSE;
  glimpse->frame = info.frame;
  if (!g_str_equal(input->step.factory, "stacksrc") ||
      !gst_element_query_duration(input->element, GST_FORMAT_DEFAULT, &glimpse->count))
    glimpse->count = 0;
  return TRUE;
}

void glimpse_clear(Glimpse *glimpse) {
  g_clear_pointer(&glimpse->sample, gst_sample_unref);
}
