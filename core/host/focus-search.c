#include "core/host/focus-search.h"

/* The first sweep has at least so many planes: more of small frames, where they cost little. */
#define LEAST_PLANES 64
#define LEAST_PLANES_OF_SMALL_FRAMES 256
#define PIXELS_A_SWEEP (1 << 26)
/* A peak stands out if it rises by this share of the span of all the merits. */
#define STANDING_OUT 0.1
#define PROBES_TOWARDS_ZERO 8
/* In depths of field. */
#define DEPTHS_NEAR_ZERO 2
#define DEPTHS_OF_NARROWEST_PEAK 0.3

/* Each round halves the spacing round so many of the best peaks. A narrow peak may have been met
 * only on its flank, so the first round tries many. */
static const guint peaks_in_round[] = {8, 3, 3, 1, 1};

typedef struct {
  double distance;
  double merit; /* the score, with the sign that makes more of it better */
} Sample;

typedef GArray Samples; /* in order of distance */

static Sample sample_at(const Samples *samples, guint i) {
  return g_array_index(samples, Sample, i);
}

static double merit_of(const GfFocusSearch *search, GfGradientSums sums) {
  double pixels = (search->region.width - 2.0) * (search->region.height - 2.0);
  double mean = sums.magnitudes / pixels, mean_square = sums.squares / pixels;
  if (search->criterion == GF_FOCUS_PHASE)
    return -mean_square;
  return mean == 0 ? 0 : sqrt(sqrt(fmax(mean_square - mean * mean, 0)) / mean);
}

static int by_distance(gconstpointer a, gconstpointer b) {
  double first = ((const Sample *)a)->distance, second = ((const Sample *)b)->distance;
  return (first > second) - (first < second);
}

static gboolean add_samples(const GfFocusSearch *search, const double *distances, guint count,
                            Samples *samples, GError **error) {
  g_autofree GfGradientSums *sums = g_new(GfGradientSums, count);
  if (count > 0 && !search->score(search->data, distances, (int)count, sums, error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    g_array_append_vals(samples, &(Sample){distances[i], merit_of(search, sums[i])}, 1);
  g_array_sort(samples, by_distance);
  return TRUE;
}

/* Close by, a depth of field is the one of detail four pixels a period, which central differences
 * weigh most. Past `knee` the frame is too small to have caught such detail, and the depth grows as
 * z^2: so all distances together are only so many depths. */
typedef struct {
  double knee, depths_to_knee;
} DepthScale;

static DepthScale depth_scale_of(const GfFocusSearch *search) {
  double pixel = fmin(search->optics.pixel_size_x, search->optics.pixel_size_y);
  double depths = MAX(search->shape.width, search->shape.height) / 8.0;
  return (DepthScale){depths * 16 * pixel * pixel / search->optics.wavelength, depths};
}

static double depths_at(DepthScale scale, double z) {
  double knees = fabs(z) / scale.knee;
  return copysign(knees <= 1 ? knees : 2 - 1 / knees, z) * scale.depths_to_knee;
}

static double distance_at(DepthScale scale, double depths) {
  double place = fabs(depths) / scale.depths_to_knee;
  return copysign(place <= 1 ? place : 1 / fmax(2 - place, 0), depths) * scale.knee;
}

/* The planes are shared out by depths too, since a speck's peak is narrower than one. */
static gboolean sweep(const GfFocusSearch *search, double least, double most, Samples *samples,
                      GError **error) {
  gsize affordable = PIXELS_A_SWEEP / gf_shape_pixels(&search->shape);
  double planes = (double)CLAMP(affordable, LEAST_PLANES, LEAST_PLANES_OF_SMALL_FRAMES);
  DepthScale scale = depth_scale_of(search);
  double first = depths_at(scale, least), depths = depths_at(scale, most) - first;
  int steps = least < most ? (int)ceil(fmax(planes, depths)) : 0;
  g_autofree double *distances = g_new(double, steps + 1);
  for (int i = 1; i < steps; i++)
    distances[i] = fmin(fmax(distance_at(scale, first + depths * i / steps), least), most);
  distances[0] = least;
  distances[steps] = most;
  return add_samples(search, distances, steps + 1, samples, error);
}

static guint best_of(const Samples *samples) {
  guint best = 0;
  for (guint i = 1; i < samples->len; i++)
    best = sample_at(samples, i).merit > sample_at(samples, best).merit ? i : best;
  return best;
}

/* NaN unless every merit is finite. */
static double span_of(const Samples *samples) {
  double least = INFINITY;
  for (guint i = 0; i < samples->len; i++) {
    if (!isfinite(sample_at(samples, i).merit))
      return NAN;
    least = fmin(least, sample_at(samples, i).merit);
  }
  return sample_at(samples, best_of(samples)).merit - least;
}

typedef struct {
  guint top, foot;
} Hill;

/* It ends at the lowest sample before the next peak that stands out. With none, `foot` is 0. */
static Hill first_hill(const Samples *samples) {
  double rise = STANDING_OUT * span_of(samples);
  Hill hill = {0, 0};
  for (guint i = 1; i < samples->len; i++) {
    double merit = sample_at(samples, i).merit, top = sample_at(samples, hill.top).merit;
    double foot = sample_at(samples, hill.foot).merit;
    if (top > foot + rise && merit > foot + rise)
      return hill;
    if (merit > top)
      hill.top = hill.foot = i;
    else if (merit < foot)
      hill.foot = i;
  }
  return (Hill){hill.top, 0};
}

/* The fringes of a real hologram are themselves sharp, and often outscore the object. So a hill
 * that has distance 0 high on it, or within a depth of field of its top, counts only where no peak
 * stands out beyond it. */
static gboolean drop_hill_at_zero(const GfFocusSearch *search, Samples *samples, GError **error) {
  if (best_of(samples) >= first_hill(samples).foot)
    return TRUE;
  double least = sample_at(samples, 0).distance, distances[PROBES_TOWARDS_ZERO];
  guint probes = least > 0 ? PROBES_TOWARDS_ZERO : 0;
  for (guint i = 0; i < probes; i++)
    distances[i] = least * i / probes;
  if (!add_samples(search, distances, probes, samples, error))
    return FALSE;
  Hill hill = first_hill(samples);
  double foot = sample_at(samples, hill.foot).merit;
  Sample top = sample_at(samples, hill.top);
  gboolean holds_zero = sample_at(samples, 0).merit - foot > (top.merit - foot) / 3 ||
                        depths_at(depth_scale_of(search), top.distance) < 1;
  g_array_remove_range(samples, 0, holds_zero ? MAX(hill.foot, probes) : probes);
  return TRUE;
}

static gboolean best_is_near_zero(const GfFocusSearch *search, const Samples *samples) {
  double best = sample_at(samples, best_of(samples)).distance;
  return depths_at(depth_scale_of(search), best) < DEPTHS_NEAR_ZERO;
}

/* Before 0 passes for the focus, tries between the planes, where a speck's peak may have slipped
 * through. Past the knee no peak is that narrow. */
static gboolean look_between_planes(const GfFocusSearch *search, Samples *samples, GError **error) {
  DepthScale scale = depth_scale_of(search);
  g_autoptr(GArray) distances = g_array_new(FALSE, FALSE, sizeof(double));
  while (best_is_near_zero(search, samples)) {
    g_array_set_size(distances, 0);
    for (guint i = 1; i < samples->len && sample_at(samples, i).distance <= scale.knee; i++) {
      double near = sample_at(samples, i - 1).distance, far = sample_at(samples, i).distance;
      if (depths_at(scale, far - near) > DEPTHS_OF_NARROWEST_PEAK)
        g_array_append_vals(distances, &(double){(near + far) / 2}, 1);
    }
    if (distances->len == 0)
      break;
    if (!add_samples(search, (double *)distances->data, distances->len, samples, error) ||
        !drop_hill_at_zero(search, samples, error))
      return FALSE;
  }
  return TRUE;
}

/* The fringes peak just beside 0, between the planes, and would win once that peak is refined. */
static void drop_first_depth(const GfFocusSearch *search, Samples *samples) {
  if (best_is_near_zero(search, samples))
    return;
  while (depths_at(depth_scale_of(search), sample_at(samples, 0).distance) < 1)
    g_array_remove_index(samples, 0);
}

/* Where the shorter side resolves under 16 points, a lesser peak is a ghost of the repeated frame
 * (Talbot's image), and must not inherit the focus from the fringes. */
static void drop_lesser_ghosts(const GfFocusSearch *search, Samples *samples) {
  double aperture = fmin(search->shape.width * search->optics.pixel_size_x,
                         search->shape.height * search->optics.pixel_size_y);
  double nearest_ghost = aperture * aperture / (16.5 * search->optics.wavelength);
  if (sample_at(samples, best_of(samples)).distance > nearest_ghost / 2)
    return;
  while (sample_at(samples, samples->len - 1).distance > nearest_ghost)
    g_array_set_size(samples, samples->len - 1);
}

static gboolean look_past_fringes(const GfFocusSearch *search, Samples *samples, GError **error) {
  drop_lesser_ghosts(search, samples);
  if (!drop_hill_at_zero(search, samples, error) || !look_between_planes(search, samples, error))
    return FALSE;
  drop_first_depth(search, samples);
  return TRUE;
}

static int by_falling_merit(gconstpointer a, gconstpointer b, gpointer samples) {
  double first = sample_at(samples, *(const guint *)a).merit;
  double second = sample_at(samples, *(const guint *)b).merit;
  return (first < second) - (first > second);
}

static gboolean refine_peaks(const GfFocusSearch *search, guint count, Samples *samples,
                             GError **error) {
  g_autoptr(GArray) peaks = g_array_new(FALSE, FALSE, sizeof(guint));
  guint last = samples->len - 1;
  for (guint i = 0; i <= last; i++)
    if ((i == 0 || sample_at(samples, i).merit > sample_at(samples, i - 1).merit) &&
        (i == last || sample_at(samples, i).merit >= sample_at(samples, i + 1).merit))
      g_array_append_val(peaks, i);
  g_array_sort_with_data(peaks, by_falling_merit, samples);

  g_autoptr(GArray) distances = g_array_new(FALSE, FALSE, sizeof(double));
  for (guint rank = 0; rank < MIN(count, peaks->len); rank++) {
    guint peak = g_array_index(peaks, guint, rank);
    for (guint i = MAX(peak, 1); i <= MIN(peak + 1, last); i++) {
      double middle = sample_at(samples, i - 1).distance / 2 + sample_at(samples, i).distance / 2;
      g_array_append_val(distances, middle);
    }
  }
  return add_samples(search, (double *)distances->data, distances->len, samples, error);
}

/* Tries the top of the parabola through the best sample and its neighbours. */
static gboolean refine_top(const GfFocusSearch *search, Samples *samples, GError **error) {
  guint best = best_of(samples);
  if (best == 0 || best == samples->len - 1)
    return TRUE;
  Sample a = sample_at(samples, best - 1), b = sample_at(samples, best);
  Sample c = sample_at(samples, best + 1);
  double rising = (b.merit - a.merit) / (b.distance - a.distance);
  double falling = (b.merit - c.merit) / (c.distance - b.distance);
  double top =
      (a.distance + b.distance + (c.distance - a.distance) * rising / (rising + falling)) / 2;
  return !isfinite(top) || add_samples(search, &top, 1, samples, error);
}

/* From farther off, the frame resolves under 8 points across itself. No focus lies there, but the
 * ghosts of a periodic frame do (Talbot's images), and they can be as sharp as one. Each whole
 * number of points has a ghost, so the range ends between two. */
static double farthest_focus(const GfFocusSearch *search) {
  double aperture = fmax(search->shape.width * search->optics.pixel_size_x,
                         search->shape.height * search->optics.pixel_size_y);
  return aperture * aperture / (8.5 * search->optics.wavelength);
}

gboolean gf_find_focus(const GfFocusSearch *search, GfFocus *focus, GError **error) {
  /* A real frame looks the same at z and -z. The object lies at -z and its twin, with the opposite
   * phase, at z. So z is taken only from a range with no negative distance. */
  gboolean is_real = !gf_format_is_complex(search->shape.format);
  double least = is_real ? fmax(0, fmax(search->least, -search->most)) : search->least;
  double most = is_real ? fmax(search->most, -search->least) : search->most;
  double farthest = farthest_focus(search);
  if (least < farthest && most > -farthest) {
    least = fmax(least, -farthest);
    most = fmin(most, farthest);
  }
  g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(Sample));
  if (!sweep(search, least, most, samples, error))
    return FALSE;
  *focus = (GfFocus){.found = span_of(samples) > 0};
  if (!focus->found)
    return TRUE;

  if (is_real && !look_past_fringes(search, samples, error))
    return FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS(peaks_in_round); i++)
    if (!refine_peaks(search, peaks_in_round[i], samples, error))
      return FALSE;
  if (!refine_top(search, samples, error))
    return FALSE;
  Sample best = sample_at(samples, best_of(samples));
  focus->distance =
      is_real && search->least < 0 && best.distance > 0 ? -best.distance : best.distance;
  focus->score = fabs(best.merit);
  return TRUE;
}
