// Prices an order.
// build: java
// build: java
// bug 1 unknown-article: {|gift }{price|weight} {hat|cap|sock}
// bug 2 bad-quantity: {|gift }quantity {two|few}
// bug 3 bad-discount: {|gift }discount {half|some}
// bug 4 short-postcode: {|gift |gift gift }postcode {1..9}
// bug 5 no-instalments: {|gift }instalments 0
// bug 6 bundle-cycle: {|gift }bundle a
// bug 7 empty-name: {|gift }name -
// bug 8 empty-street: {|gift }street -
import java.util.Map;

public class Orders {
    static int repair;
    static final Map<String, int[]> ARTICLES = Map.of("shoe", new int[] {50, 900});

    static void checkArgument(boolean holds) {
        if (!holds) throw new IllegalArgumentException();
    }

    static int attribute(String article, int index) {
        int[] row = ARTICLES.get(article);
        return repair == 1 ? 0 : row[index];
    }

    static int price(String article) { return attribute(article, 0); }

    static int weight(String article) { return attribute(article, 1); }

    static int quantity(String text) { return repair == 2 ? 1 : Integer.parseInt(text); }

    static int discount(String text) { return repair == 3 ? 0 : Integer.parseInt(text); }

    static int postcode(String text) { return repair == 4 ? 0 : text.substring(0, 2).length(); }

    static int instalments(String text) { return repair == 5 ? 0 : 100 / Integer.parseInt(text); }

    static int parts(String name) { return repair == 6 ? 0 : bundle(name) + 1; }

    static int bundle(String name) { return parts(name) + 1; }

    static int name(String text) {
        checkArgument(repair == 7 || !text.equals("-"));
        return 0;
    }

    static int street(String text) {
        checkArgument(repair == 8 || !text.equals("-"));
        return 0;
    }

    static int line(String text) {
        String[] words = text.split(" ", 2);
        switch (words[0]) {
            case "price": return price(words[1]);
            case "weight": return weight(words[1]);
            case "quantity": return quantity(words[1]);
            case "discount": return discount(words[1]);
            case "postcode": return postcode(words[1]);
            case "instalments": return instalments(words[1]);
            case "bundle": return bundle(words[1]);
            case "name": return name(words[1]);
            case "street": return street(words[1]);
            default: return line(words[1]) + 5;
        }
    }

    public static void main(String[] arguments) {
        repair = Integer.parseInt(arguments[0]);
        line(arguments[1]);
    }
}
