#pragma once

#include "harness/model/random.hpp"
