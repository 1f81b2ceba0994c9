#include "core/host/rings.h"

#include "core/operations/histogram.h"
#include "core/parallel.h"

void gf_rings_init(GfRings *rings, int width, int height, const GfDetectorGeometry *detector,
                   GfUnit unit) {
  *rings =
      (GfRings){width, height, g_new(double, width), g_new(double, height), detector, unit, {0}};
  if (detector) {
    gf_detector_axis_centers(&detector->x, width, rings->x);
    gf_detector_axis_centers(&detector->y, height, rings->y);
  }
}

void gf_rings_clear(GfRings *rings) {
  g_free(rings->x);
  g_free(rings->y);
}

/* Of a point `across` the beam, and `along` it. */
static double in_unit(const GfRings *rings, double across, double along) {
  if (rings->unit == GF_UNIT_PIXEL)
    return across / rings->detector->x.pixel;
  if (rings->unit == GF_UNIT_TWO_THETA)
    return atan2(across, along) * (180 / G_PI);
  /* Each form of the half angle's sine is free of cancellation on its side. */
  double length = sqrt(across * across + along * along);
  double sine = along > 0 ? across / sqrt(2 * length * (length + along))
                          : sqrt((length - along) / (2 * length));
  return 4e-9 * G_PI / rings->detector->wavelength * sine;
}

static void find_radii(const GfRings *rings, int left, int row, int count, double *radii) {
  const GfDetectorGeometry *detector = rings->detector;
  const double *x = rings->x + left, y = rings->y[row];
  if (!detector) {
    for (int i = 0; i < count; i++)
      radii[i] = sqrt(x[i] * x[i] + y * y);
    return;
  }
  double cos1 = cos(detector->rot1), sin1 = sin(detector->rot1);
  double cos2 = cos(detector->rot2), sin2 = sin(detector->rot2);
  for (int i = 0; i < count; i++) {
    double aside = x[i] * cos1 + detector->distance * sin1;
    double ahead = detector->distance * cos1 - x[i] * sin1;
    double up = y * cos2 - ahead * sin2;
    radii[i] = in_unit(rings, sqrt(aside * aside + up * up), ahead * cos2 + y * sin2);
  }
}

typedef struct {
  const GfRings *rings;
  double *least, *greatest; /* of each row */
} Extents;

static void measure_row(gpointer data, gsize row, int worker) {
  const Extents *all = data;
  double radii[GF_BIN_TILE_WIDTH], least = INFINITY, greatest = -INFINITY;
  for (int left = 0; left < all->rings->width; left += GF_BIN_TILE_WIDTH) {
    int count = MIN(GF_BIN_TILE_WIDTH, all->rings->width - left);
    find_radii(all->rings, left, (int)row, count, radii);
    for (int i = 0; i < count; i++) {
      least = radii[i] < least ? radii[i] : least;
      greatest = radii[i] > greatest ? radii[i] : greatest;
    }
  }
  all->least[row] = least;
  all->greatest[row] = greatest;
}

void gf_rings_extent(const GfRings *rings, double *least, double *greatest) {
  g_autofree double *lows = g_new(double, rings->height);
  g_autofree double *highs = g_new(double, rings->height);
  gf_parallel_for(rings->height, measure_row, &(Extents){rings, lows, highs});
  *least = INFINITY;
  *greatest = -INFINITY;
  for (int row = 0; row < rings->height; row++) {
    *least = fmin(*least, lows[row]);
    *greatest = fmax(*greatest, highs[row]);
  }
}

/* The edges themselves decide wherever the estimate is near one. */
static int bin_of(const GfBins *bins, double bins_a_unit, double radius) {
  if (!(radius >= bins->min && radius < bins->max))
    return GF_NO_BIN;
  double estimate = (radius - bins->min) * bins_a_unit;
  int bin = MIN((int)estimate, bins->count - 1);
  if (fabs(estimate - bin - 0.5) < 0.49)
    return bin;
  while (radius < gf_bin_edge(bins->min, bins->max, bins->count, bin))
    bin--;
  while (radius >= gf_bin_edge(bins->min, bins->max, bins->count, bin + 1))
    bin++;
  return bin;
}

static void assign(gconstpointer data, int left, int row, int count, int *bins, float *weights) {
  const GfRings *rings = data;
  double radii[GF_BIN_TILE_WIDTH],
      bins_a_unit = rings->bins.count / (rings->bins.max - rings->bins.min);
  find_radii(rings, left, row, count, radii);
  for (int i = 0; i < count; i++)
    bins[i] = bin_of(&rings->bins, bins_a_unit, radii[i]);
  for (int i = 0; weights && i < count; i++) {
    double x = rings->x[left + i], y = rings->y[row], z = rings->detector->distance;
    double cosine = z / sqrt(x * x + y * y + z * z);
    weights[i] = (float)(cosine * cosine * cosine);
  }
}

GfBinMap gf_rings_map(const GfRings *rings) {
  return (GfBinMap){.width = rings->width,
                    .height = rings->height,
                    .bins = rings->bins.count,
                    .assign = assign,
                    .data = rings,
                    .has_weights = rings->detector != NULL};
}
