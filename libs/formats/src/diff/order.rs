//! Finds the fewest entries whose moving accounts for a new order.

/// The indexes of the values that are not in a longest rising subsequence.
pub(super) fn out_of_order(values: &[usize]) -> Vec<usize> {
    // For each length, the index at which the lowest-ending run of that length ends.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(values.len());
    for (index, value) in values.iter().enumerate() {
        let length = ends.partition_point(|&end| values[end] < *value);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut stays = vec![false; values.len()];
    for index in std::iter::successors(ends.last().copied(), |&index| previous[index]) {
        stays[index] = true;
    }
    (0..values.len()).filter(|&index| !stays[index]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_entry_that_jumped_has_moved() {
        assert_eq!(out_of_order(&[4, 0, 1, 2, 3]), [0]);
        assert_eq!(out_of_order(&[1, 2, 3, 0, 4]), [3]);
        assert_eq!(out_of_order(&[0, 5, 9]), [0; 0]);
        assert_eq!(out_of_order(&[2, 1, 0]).len(), 2);
    }
}
