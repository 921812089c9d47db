#pragma once

#include "gate/request/request.hpp"
