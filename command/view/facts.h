/* What the page tells about the frames and the run. */
#pragma once

#include "command/view/player.h"

/* `render` names the device. */
JsonObject *facts_describe(const Player *player, GstElement *source, GstElement *render);
