package cores

import (
	"fmt"
	"strconv"
	"strings"
)

// maxCPUs is well above what any kernel is built for.
const maxCPUs = 1 << 14

// ParseList reads numbers in the kernel's form: 0-2,8.
func ParseList(text string) (numbers []int, err error) {
	for item := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 32)
		high, highErr := strconv.ParseUint(last, 10, 32)
		if lowErr != nil || highErr != nil || low > high || high >= maxCPUs || len(numbers) >= maxCPUs {
			return nil, fmt.Errorf("%.80q is not a number below %d, or a range such as 0-3", item, maxCPUs)
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, int(n))
		}
	}
	return numbers, nil
}

// FormatList is the reverse of ParseList.
func FormatList(numbers []int) string {
	var items []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[0]+run {
			run++
		}
		item := strconv.Itoa(numbers[0])
		if run > 1 {
			item += "-" + strconv.Itoa(numbers[run-1])
		}
		items, numbers = append(items, item), numbers[run:]
	}
	return strings.Join(items, ",")
}
