package domain

import (
	"maps"
	"slices"
	"strings"

	"github.com/rickar/cal/v2/ar"
	"github.com/rickar/cal/v2/at"
	"github.com/rickar/cal/v2/au"
	"github.com/rickar/cal/v2/be"
	"github.com/rickar/cal/v2/bg"
	"github.com/rickar/cal/v2/bj"
	"github.com/rickar/cal/v2/br"
	"github.com/rickar/cal/v2/ca"
	"github.com/rickar/cal/v2/ch"
	"github.com/rickar/cal/v2/cy"
	"github.com/rickar/cal/v2/cz"
	"github.com/rickar/cal/v2/de"
	"github.com/rickar/cal/v2/dk"
	"github.com/rickar/cal/v2/ee"
	"github.com/rickar/cal/v2/es"
	"github.com/rickar/cal/v2/fi"
	"github.com/rickar/cal/v2/fr"
	"github.com/rickar/cal/v2/gb"
	"github.com/rickar/cal/v2/gr"
	"github.com/rickar/cal/v2/hr"
	"github.com/rickar/cal/v2/hu"
	"github.com/rickar/cal/v2/ie"
	"github.com/rickar/cal/v2/is"
	"github.com/rickar/cal/v2/it"
	"github.com/rickar/cal/v2/jp"
	"github.com/rickar/cal/v2/ke"
	"github.com/rickar/cal/v2/lt"
	"github.com/rickar/cal/v2/lu"
	"github.com/rickar/cal/v2/lv"
	"github.com/rickar/cal/v2/mt"
	"github.com/rickar/cal/v2/mw"
	"github.com/rickar/cal/v2/mx"
	"github.com/rickar/cal/v2/nc"
	"github.com/rickar/cal/v2/nl"
	"github.com/rickar/cal/v2/no"
	"github.com/rickar/cal/v2/nz"
	"github.com/rickar/cal/v2/pl"
	"github.com/rickar/cal/v2/pt"
	"github.com/rickar/cal/v2/ro"
	"github.com/rickar/cal/v2/rs"
	"github.com/rickar/cal/v2/ru"
	"github.com/rickar/cal/v2/se"
	"github.com/rickar/cal/v2/si"
	"github.com/rickar/cal/v2/sk"
	"github.com/rickar/cal/v2/th"
	"github.com/rickar/cal/v2/ua"
	"github.com/rickar/cal/v2/us"
	"github.com/rickar/cal/v2/za"
)

// countries is keyed by ISO 3166 code. Australia and Switzerland set holidays by region,
// so they take those of their default zone: New South Wales and Zurich.
var countries = map[string]struct {
	zone     string
	holidays func(year int) holidayNames
}{
	"KR": {koreaZone, koreanHolidays},
	"AR": {"America/Argentina/Buenos_Aires", daysOff(ar.Holidays)},
	"AT": {"Europe/Vienna", daysOff(at.Holidays)},
	"AU": {"Australia/Sydney", daysOff(au.HolidaysNSW)},
	"BE": {"Europe/Brussels", daysOff(be.Holidays)},
	"BG": {"Europe/Sofia", daysOff(bg.Holidays)},
	"BJ": {"Africa/Porto-Novo", daysOff(bj.Holidays)},
	"BR": {"America/Sao_Paulo", daysOff(br.Holidays)},
	"CA": {"America/Toronto", daysOff(ca.Holidays)},
	"CH": {"Europe/Zurich", daysOff(ch.HolidaysZH)},
	"CY": {"Asia/Nicosia", daysOff(cy.Holidays)},
	"CZ": {"Europe/Prague", daysOff(cz.Holidays)},
	"DE": {"Europe/Berlin", daysOff(de.Holidays)},
	"DK": {"Europe/Copenhagen", daysOff(dk.Holidays)},
	"EE": {"Europe/Tallinn", daysOff(ee.Holidays)},
	"ES": {"Europe/Madrid", daysOff(es.Holidays)},
	"FI": {"Europe/Helsinki", daysOff(fi.Holidays)},
	"FR": {"Europe/Paris", daysOff(fr.Holidays)},
	"GB": {"Europe/London", daysOff(gb.Holidays)},
	"GR": {"Europe/Athens", daysOff(gr.Holidays)},
	"HR": {"Europe/Zagreb", daysOff(hr.Holidays)},
	"HU": {"Europe/Budapest", daysOff(hu.Holidays)},
	"IE": {"Europe/Dublin", daysOff(ie.Holidays)},
	"IS": {"Atlantic/Reykjavik", daysOff(is.Holidays)},
	"IT": {"Europe/Rome", daysOff(it.Holidays)},
	"JP": {"Asia/Tokyo", daysOff(jp.Holidays)},
	"KE": {"Africa/Nairobi", daysOff(ke.Holidays)},
	"LT": {"Europe/Vilnius", daysOff(lt.Holidays)},
	"LU": {"Europe/Luxembourg", daysOff(lu.Holidays)},
	"LV": {"Europe/Riga", daysOff(lv.Holidays)},
	"MT": {"Europe/Malta", daysOff(mt.Holidays)},
	"MW": {"Africa/Blantyre", daysOff(mw.Holidays)},
	"MX": {"America/Mexico_City", daysOff(mx.Holidays)},
	"NC": {"Pacific/Noumea", daysOff(nc.Holidays)},
	"NL": {"Europe/Amsterdam", daysOff(nl.Holidays)},
	"NO": {"Europe/Oslo", daysOff(no.Holidays)},
	"NZ": {"Pacific/Auckland", daysOff(nz.Holidays)},
	"PL": {"Europe/Warsaw", daysOff(pl.Holidays)},
	"PT": {"Europe/Lisbon", daysOff(pt.Holidays)},
	"RO": {"Europe/Bucharest", daysOff(ro.Holidays)},
	"RS": {"Europe/Belgrade", daysOff(rs.Holidays)},
	"RU": {"Europe/Moscow", daysOff(ru.Holidays)},
	"SE": {"Europe/Stockholm", daysOff(se.Holidays)},
	"SI": {"Europe/Ljubljana", daysOff(si.Holidays)},
	"SK": {"Europe/Bratislava", daysOff(sk.Holidays)},
	"TH": {"Asia/Bangkok", daysOff(th.Holidays)},
	"UA": {"Europe/Kyiv", daysOff(ua.Holidays)},
	"US": {"America/New_York", daysOff(us.Holidays)},
	"ZA": {"Africa/Johannesburg", daysOff(za.Holidays)},
}

// IsCountry reports whether name, in any letter case, is the code of a built-in country.
func IsCountry(name string) bool {
	_, ok := countries[strings.ToUpper(name)]
	return ok
}

func countryCodes() []string { return slices.Sorted(maps.Keys(countries)) }
