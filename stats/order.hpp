#pragma once

#include <boost/math/statistics/univariate_statistics.hpp>
#include <vector>

namespace kg::stats {

/// Needs a value.
inline double median(std::vector<double> values) { return boost::math::statistics::median(values); }

}  // namespace kg::stats
