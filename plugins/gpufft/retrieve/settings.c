#include "plugins/gpufft/retrieve/settings.h"

#define MOST_ITERATIONS 100000

typedef RetrieveSettings Settings;

static const char *const method_names[] = {"iterative", "ctf", NULL};
static const char *const propagator_names[] = {"fresnel", "angular-spectrum", NULL};
static const char *const object_names[] = {"any", "absorbing", "phase", "one-material", NULL};
static const char *const normalize_names[] = {"none", "level", "surface", NULL};
static const char *const output_names[] = {"field", "", "", "amplitude", "", "phase", NULL};

const GfProperty retrieve_properties[] = {
    OPTICAL_PROPERTIES,
    GF_NUMBER("distance", distance,
              "From the object to the detector, in metres and above 0; unset, the caps give it",
              GF_FINITE),
    GF_STRING("distances", distances,
              "A list such as 2e-3,3e-3: so many successive frames give one result"),
    GF_CHOICE("method", method, "ctf is one linear filter, for weak objects",
              .names = method_names),
    GF_CHOICE("propagator", propagator, "For the iterative method", .names = propagator_names),
    GF_AUTO_CHOICE("object", object,
                   "What is known of the object; auto is one-material where delta-beta is set, "
                   "and else any",
                   .names = object_names),
    GF_NUMBER("delta-beta", delta_beta, "The delta over the beta of the object's one material",
              .min = 1e-6, .max = G_MAXDOUBLE),
    GF_INPUT_FILE("support", support, "A file that is 0 where there is no object"),
    GF_AUTO_CHOICE("normalize", normalize,
                   "What is fitted as the empty beam; auto is a surface for frames that were not "
                   "divided by their flat",
                   .names = normalize_names),
    GF_INT("iterations", iterations, "Rounds of the iterative method", .initial = 50, .min = 1,
           .max = MOST_ITERATIONS),
    GF_BOOLEAN("warm-start", warm_start, "Begin from the last frame's result", .initial = FALSE),
    GF_NUMBER("regularization", regularization,
              "More suppresses twins and noise, and less keeps faint detail", .initial = 1e-3,
              .min = 0, .max = 1e6),
    GF_CHOICE("output", output, "What to output of the object's field", .names = output_names),
    GF_PRECISION_PROPERTY,
    {0}};

static gboolean refuse_distance(const char *property, const char *value, GError **error) {
  return gf_fail(error, GF_ERROR_SETTINGS,
                 "%s=%s: gpuretrieve measures from the object to the detector, in metres and above "
                 "0. Where gpufresnel focuses at -13e-3, that is 13e-3",
                 property, value);
}

/* Returns how many there are, or 0 with an error. */
static int parse_distances(const char *text, double *distances, GError **error) {
  g_auto(GStrv) parts = g_strsplit(text, ",", -1);
  int count = (int)g_strv_length(parts);
  if (count > GF_MOST_DISTANCES)
    return gf_fail(error, GF_ERROR_SETTINGS, "distances lists %d, and at most %d go into a result",
                   count, GF_MOST_DISTANCES);
  for (int i = 0; i < count; i++) {
    char *end = NULL;
    distances[i] = g_ascii_strtod(g_strstrip(parts[i]), &end);
    if (end == parts[i] || *end || !isfinite(distances[i]))
      return gf_fail(error, GF_ERROR_SETTINGS,
                     "distances=%s must be numbers in metres with commas between, such as "
                     "2e-3,3e-3, but \"%s\" is no such number",
                     text, parts[i]);
    if (distances[i] <= 0)
      return refuse_distance("distances", text, error);
  }
  return count;
}

static gboolean check_distances(const Settings *settings, GError **error) {
  if (settings->distance < 0)
    return refuse_distance("distance", gf_number(settings->distance).text, error);
  if (!gf_is_set(settings->distances))
    return TRUE;
  if (settings->distance > 0)
    return gf_fail(error, GF_ERROR_SETTINGS, "Set either distance or distances, not both");
  if (settings->optical.source_distance > 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "source-distance does not go with distances, since each frame would have its "
                   "own magnification. Scale the frames to one, and give each z/M in distances");
  double distances[GF_MOST_DISTANCES];
  return parse_distances(settings->distances, distances, error) > 0;
}

static gboolean check_object(const Settings *settings, GError **error) {
  if (settings->object == GF_OBJECT_ONE_MATERIAL && settings->delta_beta == 0)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "object=one-material needs delta-beta, the material's delta over its beta: "
                   "delta-beta=1000 suits soft tissue at 20 keV");
  return settings->delta_beta == 0 || settings->object == GF_UNSTATED ||
         settings->object == GF_OBJECT_ONE_MATERIAL ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "delta-beta describes object=one-material, but object=%s. Leave one of them out",
                 object_names[settings->object]);
}

static gboolean check_ctf(const Settings *settings, GError **error) {
  const char *refused = gf_is_set(settings->support)                ? "support"
                        : settings->warm_start                      ? "warm-start"
                        : settings->object == GF_OBJECT_ABSORBING   ? "object=absorbing"
                        : settings->propagator != GF_METHOD_FRESNEL ? "propagator=angular-spectrum"
                                                                    : NULL;
  return !refused || gf_fail(error, GF_ERROR_SETTINGS,
                             "%s is for method=iterative, and method=ctf cannot honour it. Leave "
                             "one of them out",
                             refused);
}

gboolean retrieve_check_settings(const Settings *settings, GError **error) {
  return optical_check(&settings->optical, error) && check_distances(settings, error) &&
         check_object(settings, error) &&
         (settings->method != GF_RETRIEVAL_CTF || check_ctf(settings, error));
}

static gboolean check_input(const GfFrameInfo *in, GError **error) {
  if (gf_frame_is_spectrum(in))
    return gf_fail(error, GF_ERROR_INPUT,
                   "The input is a spectrum (domain=frequency), but gpuretrieve takes holograms. "
                   "Leave gpufft out");
  return !gf_format_is_complex(in->format) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "gpuretrieve takes intensities, and these frames are %s. A field has its phase "
                 "already: gpufresnel brings it into focus",
                 gf_format_names[in->format]);
}

/* Returns how many there are, or 0 with an error. */
static int settle_distances(const GfElement *element, double *distances, GError **error) {
  const Settings *settings = element->settings;
  if (gf_is_set(settings->distances))
    return parse_distances(settings->distances, distances, error);
  distances[0] = settings->distance > 0 ? settings->distance : element->in.frame.beam.distance;
  return distances[0] > 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "distance is required, from the object to the detector and in metres, since the "
                 "caps state none: distance=13e-3, say. gpufresnel's autofocus finds it");
}

static gboolean settle_geometry(const GfElement *element, GfRetrieveSpec *spec,
                                GfRetrieveGeometry *geometry, GfFrameInfo *out, GError **error) {
  const Settings *settings = element->settings;
  spec->distances = settle_distances(element, geometry->distances, error);
  double farthest = 0;
  for (int i = 0; i < spec->distances; i++)
    farthest = fmax(farthest, geometry->distances[i]);
  if (spec->distances == 0 ||
      !optical_describe(&settings->optical, farthest, out, &geometry->optics, error))
    return FALSE;
  if (spec->distances == 1)
    geometry->distances[0] = geometry->optics.distance;
  geometry->optics.delta_beta = settings->delta_beta;
  geometry->regularization = settings->regularization;
  return optical_check_distance(&settings->optical, &geometry->optics, geometry->optics.distance,
                                error);
}

/* The contrast transfer function's inverse has a long tail like Paganin's filter, which the
 * regularization shortens as absorption does. */
static gboolean settle_padded_size(const Settings *settings, const GfRetrieveGeometry *geometry,
                                   GfRetrieveSpec *spec, GError **error) {
  GfPropagateSpec *wave = &spec->wave, of_tail = *wave;
  if (!optical_settle_padded_size(&settings->optical, &geometry->optics, wave, error))
    return FALSE;
  if (!gf_object_is_a_phase(spec->object))
    return TRUE;
  GfOptics optics = geometry->optics;
  optics.delta_beta = 1 / hypot(gf_absorption_of(&optics), sqrt(geometry->regularization) / 2);
  of_tail.method = GF_METHOD_PAGANIN;
  if (!optical_settle_padded_size(&settings->optical, &optics, &of_tail, error))
    return FALSE;
  wave->padded_width = MAX(wave->padded_width, of_tail.padded_width);
  wave->padded_height = MAX(wave->padded_height, of_tail.padded_height);
  return TRUE;
}

static GfObject object_of(const Settings *settings) {
  if (settings->delta_beta > 0)
    return GF_OBJECT_ONE_MATERIAL;
  if (settings->method == GF_RETRIEVAL_CTF)
    return GF_OBJECT_PHASE;
  return settings->object == GF_UNSTATED ? GF_OBJECT_ANY : (GfObject)settings->object;
}

gboolean retrieve_describe(const GfElement *element, GfRetrieveSpec *spec,
                           GfRetrieveParameters *parameters, GfFrameInfo *out, GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  int padding = settings->optical.padding;
  *spec = (GfRetrieveSpec){.wave = {.shape = gf_element_shape(element, settings->precision),
                                    .padding = padding == GF_UNSTATED ? GF_PADDING_EDGE : padding,
                                    .method = settings->propagator,
                                    .output = settings->output},
                           .method = settings->method,
                           .object = object_of(settings),
                           .starts_warm = settings->warm_start};
  /* It fills them by itself, and so may take raw frames. */
  if (spec->method == GF_RETRIEVAL_CTF)
    spec->wave.shape.gaps = GF_GAPS_OVER_LIMIT_TOO;
  *parameters = (GfRetrieveParameters){.limit = gf_limit(in->max_valid),
                                       .iterations = settings->iterations,
                                       .normalize = settings->normalize};
  *out = gf_frame_info_derived(in, gf_propagate_output_format(&spec->wave), GF_DOMAIN_SPACE);
  if (!check_input(in, error) || !settle_geometry(element, spec, &parameters->geometry, out, error))
    return FALSE;
  if (spec->distances > 1) {
    spec->wave.shape.batch = spec->distances;
    out->frames_per_buffer = 1;
    gf_frame_info_scale_rate(out, 1, spec->distances);
  }
  return settle_padded_size(settings, &parameters->geometry, spec, error);
}
