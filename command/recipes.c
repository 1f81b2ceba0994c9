#include "command/recipes.h"

#include "command/defaults.h"
#include "command/inputs.h"
#include "command/outputs.h"

#define REFOCUS                                                                                    \
  {"focus", "gpufresnel",                                                                          \
   .takes = "distance autofocus focus-min focus-max focus-roi focus-interval wavelength energy "   \
            "refractive-index method padding margin",                                              \
   .is_optional = TRUE}

const Recipe recipes[] = {
    {"focus",
     "Bring an in-line hologram into focus; finds the distance unless it is given",
     "hologram.tif wavelength=630nm pixel-size=1um -o sharp.png",
     {{"focus", .factory = "gpufresnel"}},
     .finds = TRUE,
     .settle = defaults_of_focus,
     .unless_set = "input=intensity for real frames, output=amplitude, and with no distance "
                   "autofocus=amplitude within 1 m. method=paganin has output=phase, and "
                   "method=single-fft has background=subtract."},
    {"retrieve",
     "Retrieve the object of an in-line hologram, without its twin image",
     "hologram.tif wavelength=630nm pixel-size=1um distance=13mm -o object.png",
     {{"retrieve", .factory = "gpuretrieve"}},
     .settle = defaults_of_retrieve,
     .unless_set = "output=amplitude, or phase with delta-beta, object=phase or method=ctf. A "
                   "file's distance is found as by gpufft focus. Either sign will do."},
    {"phase",
     "Turn an off-axis hologram into its unwrapped phase, in radians",
     "cells.tif reference=empty.tif -o phase.npy -o phase.png",
     {{"sideband", .factory = "gpusideband"},
      REFOCUS,
      {"unwrap", "gpuconvert", "part=unwrapped-phase", .takes = "part wavelength scale"},
      {"level", "gpucorrect", .takes = "background", .is_optional = TRUE}},
     .look = "colormap=viridis",
     .finds = TRUE,
     .settle = defaults_of_phase,
     .unless_set = "part=unwrapped-phase and background=plane. It refocuses only with a distance, "
                   "or with autofocus=phase or autofocus=amplitude."},
    {"spectrum",
     "Fourier transform each frame",
     "hologram.tif window=hann -o spectrum.png",
     {{"transform", .factory = "gpufft"}},
     .look = "colormap=viridis"},
    {"doppler",
     "Map what flows: the power that is left in a band, once clutter is removed",
     "flow.npy framerate=20kHz remove=5 low=2kHz -o flow.png",
     {REFOCUS,
      {"window", "framebatch", "frames=32", .takes = "frames hop"},
      {"clutter", "gpusvd", .takes = "remove"},
      {"transform", "gpufft", "axes=time window=hann", .takes = "window norm"},
      {"band", .factory = "gpuband"}},
     .look = "colormap=inferno",
     .for_one_picture = {"mean", "pixelstats", .takes = ""},
     .settle = defaults_of_doppler,
     .unless_set = "frames=32, a hop of half that, window=hann and remove=1. It refocuses only "
                   "with a distance. One picture is the mean of all windows."},
    {"histogram",
     "Count a histogram for every pixel",
     "run_master_0.json bins=120 min=2400 max=3600 -o spectra.h5 -o sum.png",
     {{"clusters", "pixelclusters", .takes = "noise sigmas size", .is_optional = TRUE},
      {"histogram", .factory = "pixelhist"}},
     .sums = TRUE,
     .batches = TRUE,
     .settle = defaults_of_histogram,
     .unless_set = "bins=256, and a file's min and max are chosen from some of its frames. With "
                   "noise or clusters.threshold, it counts the photons' whole charges."},
    {"stats",
     "Take each pixel's mean over the frames, or another statistic",
     "darks.h5 statistic=std -o noise.npy",
     {{"stats", .factory = "pixelstats"}},
     .sums = TRUE,
     .batches = TRUE},
    {"integrate",
     "Reduce each frame to a profile, over rings or labelled regions",
     "powder.h5 poni=detector.poni -o profiles.h5 -o first.png",
     {{"integrate", .factory = "gpuintegrate"}},
     .batches = TRUE},
    {"clusters",
     "Find photons, and list each with its place and its charge",
     "run.h5 dark=darks.h5 threshold=75 -o photons.npy",
     {{"clusters", .factory = "pixelclusters"}},
     .for_one_picture = {"sum", "pixelstats", "statistic=sum", .takes = ""},
     .batches = TRUE,
     .settle = defaults_of_clusters,
     .unless_set = "output=list for data. One picture is the sum of all frames' clusters."},
    {"record", "Save frames as they are, or corrected and cropped; converts files too",
     "dectris://eiger num-series=1 compression=bslz4 -o run.h5",
     .steps = {{"convert", "gpuconvert", .takes = "format scale offset part masked",
                .is_optional = TRUE}}},
    {0}};

const Recipe *recipe_find(const char *name) {
  for (const Recipe *recipe = recipes; recipe->name; recipe++)
    if (g_str_equal(recipe->name, name))
      return recipe;
  return NULL;
}

gboolean recipe_settle(Chain *chain, GError **error) {
  const Recipe *recipe = chain->recipe;
  if (chain->branches->len == 0 && !recipe->finds)
    return gf_fail(error, GF_ERROR_SETTINGS, "Name an output by -o, as in: gpufft %s %s",
                   recipe->name, recipe->example);
  g_auto(Glimpse) input = {0};
  if ((inputs_is_stack(chain) && !survey_glimpse(chain, &input, error)) ||
      !outputs_check(chain, error))
    return FALSE;
  defaults_of_input(chain, &input);
  if (recipe->settle && !recipe->settle(chain, &input, error))
    return FALSE;
  defaults_of_outputs(chain, &input);
  return TRUE;
}
